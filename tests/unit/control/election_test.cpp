#include "unit/control/controller_fixture.hpp"

namespace podpool::sim {
namespace {

class ElectionTest : public ControllerTest {
 protected:
  void SetUp() override {
    ControllerTest::SetUp();
    first.compete("first");
    world.run_for(1s);
    second.compete("second");
    world.run_for(5s);
    ASSERT_FALSE(first.instance.lack_of_authority());
  }

  bool second_leads_within(Duration span) {
    return world.run_until([&] { return second.instance.leading(); }, span);
  }

  ModelDaemon first{cluster, {}};
  ModelDaemon second{cluster, {}};
};

TEST_F(ElectionTest, AStandbyIsReadyAndKnowsTheLeader) {
  EXPECT_FALSE(second_leads_within(10min));
  EXPECT_EQ(second.instance.why_not_ready(), std::nullopt);
  EXPECT_EQ(second.instance.other_leader()->url, "first");
}

TEST_F(ElectionTest, ARenewalMadeDuringAStandbysOutageIsNoSignOfLife) {
  second.backend.network.partitioned_until = world.now() + 1min;
  world.run_for(10s);
  first.process.freeze_for(10min);
  const auto names_a_leader = [&] { return second.instance.other_leader() != nullptr; };
  world.run_for(10s);
  EXPECT_FALSE(world.run_until(names_a_leader, 2min));
  EXPECT_TRUE(second.instance.leading());
}

TEST_F(ElectionTest, AStoppedLeaderHandsOverAtOnce) {
  first.instance.resign();
  EXPECT_TRUE(second_leads_within(600ms));
  EXPECT_TRUE(first.instance.resigned());
  EXPECT_EQ(cluster.lease.transitions, 1);
}

TEST_F(ElectionTest, ALeaderThatCannotRenewStopsWritingWellBeforeATakeover) {
  first.backend.network.partitioned_until = never;
  ASSERT_TRUE(world.run_until([&] { return first.instance.lack_of_authority().has_value(); }, 11s));
  EXPECT_FALSE(second_leads_within(4s));
  EXPECT_TRUE(second_leads_within(2s));
}

TEST_F(ElectionTest, ALapseThatNobodyUsedKeepsTheLeaderAndItsKnowledge) {
  first.instance.configure({{model_spec("pool", policy)}});
  const PoolController* before = first.instance.find("pool");
  second.backend.network.partitioned_until = never;
  cluster.faults.outage_until = world.now() + 1min;
  world.run_for(30s);
  EXPECT_TRUE(before->status().held);
  world.run_for(40s);
  EXPECT_EQ(first.instance.find("pool"), before);
  EXPECT_FALSE(before->status().held);
}

TEST_F(ElectionTest, ADeletedLeaseIsNoInvitationToAStandby) {
  first.process.freeze_for(1min);
  cluster.lease = {};
  EXPECT_FALSE(second_leads_within(14s));
  EXPECT_TRUE(second_leads_within(2s));
}

}  // namespace
}  // namespace podpool::sim
