#include "unit/control/controller_fixture.hpp"

namespace podpool::sim {
namespace {

class HoldTest : public ControllerTest {
 protected:
  void SetUp() override {
    ControllerTest::SetUp();
    start();
    ASSERT_TRUE(scale({.target = 2, .caller = Caller{"first", 1}}));
  }

  int target() { return controller().status().target; }
};

TEST_F(HoldTest, AnotherCallerIsRefusedAndToldWhoHolds) {
  const auto answer = scale({.target = 0, .caller = Caller{"second", 1}});
  ASSERT_FALSE(answer);
  EXPECT_EQ(answer.error().kind, Refusal::Kind::conflict);
  EXPECT_THAT(answer.error().message, HasSubstr("held by first"));
  EXPECT_EQ(target(), 2);
}

TEST_F(HoldTest, ACallWithNoNameWorksAndLeavesTheHold) {
  ASSERT_TRUE(scale({.target = 5}));
  EXPECT_EQ(target(), 5);
  EXPECT_EQ(controller().status().holder.value().caller, "first");
}

TEST_F(HoldTest, ItEndsOnReleaseOrAfterSilence) {
  world.run_for(9s);
  EXPECT_FALSE(scale({.caller = Caller{"second", 1}}));
  world.run_for(1s);
  EXPECT_TRUE(scale({.caller = Caller{"second", 2, true}}));
  EXPECT_TRUE(scale({.caller = Caller{"second", 3}}));
  EXPECT_FALSE(scale({.caller = Caller{"first", 2}}));
  EXPECT_TRUE(scale({.caller = Caller{"second", 4, true}}));
  EXPECT_FALSE(controller().status().holder);
  EXPECT_TRUE(scale({.caller = Caller{"first", 3}}));
}

TEST_F(HoldTest, ItOutlastsARestartHoweverLongThatTook) {
  daemon.reset();
  world.run_for(1h);
  start();
  EXPECT_FALSE(scale({.target = 0, .caller = Caller{"second", 1}}));
}

TEST_F(HoldTest, AnOldSchedulersExitLeavesItsSuccessorsPoolAlone) {
  world.run_for(hold_patience);
  ASSERT_TRUE(scale({.target = 4, .caller = Caller{"second", 1}}));
  const ScaleRequest exit{.target = 0, .caller = Caller{"first", 2, true}};
  EXPECT_FALSE(scale(exit));
  world.run_for(hold_patience);
  EXPECT_TRUE(scale(exit)->superseded);
  EXPECT_EQ(target(), 4);
}

TEST_F(HoldTest, AnOlderCallChangesNothingEvenAfterARestart) {
  ASSERT_TRUE(scale({.target = 2, .caller = Caller{"first", 3}}));
  start();
  EXPECT_TRUE(scale({.target = 0, .caller = Caller{"first", 2}})->superseded);
  EXPECT_EQ(target(), 2);
}

TEST_F(HoldTest, AnOlderCallChangesNothingAfterOthersHaveComeAndGone) {
  ASSERT_TRUE(scale({.caller = Caller{"first", 3, true}}));
  ASSERT_TRUE(scale({.caller = Caller{"second", 1}}));
  ASSERT_TRUE(scale({.caller = Caller{"second", 2, true}}));
  start();
  EXPECT_TRUE(scale({.target = 0, .caller = Caller{"first", 2}})->superseded);
}

TEST_F(HoldTest, ACallThatIsTurnedAwayNeitherFreesWorkersNorRenewsTheTtl) {
  ASSERT_TRUE(runs(2, 5s));
  ASSERT_TRUE(
      scale({.target = 0, .busy = pool.running(), .ttl = 5s, .caller = Caller{"first", 5}}));
  const std::vector<std::string> nobody;
  for (int second = 0; second < 4; ++second) {
    world.run_for(1s);
    EXPECT_FALSE(scale({.busy = nobody, .caller = Caller{"second", 1}}));
    EXPECT_TRUE(scale({.busy = nobody, .caller = Caller{"first", 4}})->superseded);
    EXPECT_THAT(pool.running(), SizeIs(2));
  }
  EXPECT_TRUE(runs(0, 1500ms));
}

TEST_F(HoldTest, HeartbeatsCostNoWrite) {
  const int stores = pool.stores_received;
  for (int number = 2; number < 30; ++number) {
    world.run_for(1s);
    ASSERT_TRUE(scale({.target = 2, .caller = Caller{"first", number}}));
  }
  EXPECT_EQ(pool.stores_received, stores);
  EXPECT_FALSE(scale({.caller = Caller{"second", 1}}));
}

}  // namespace
}  // namespace podpool::sim
