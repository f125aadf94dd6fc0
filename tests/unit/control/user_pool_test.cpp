#include <fmt/core.h>

#include "unit/control/group_fixture.hpp"

namespace podpool::sim {
namespace {

class UserPoolTest : public GroupTest {
 protected:
  void SetUp() override {
    GroupTest::SetUp();
    serve(work_profile);
  }

  bool exists(const char* name = "pool") { return daemon->instance.find(name) != nullptr; }
};

TEST_F(UserPoolTest, AShorterExpiryIsForNewPoolsOnly) {
  serve("profiles: {work: {max: 2, expireAfter: 5m, worker: {image: work}}}");
  run("a", "ann", 2);
  serve("profiles: {work: {max: 2, expireAfter: 5s, worker: {image: work}}}");
  world.run_for(1min);
  EXPECT_EQ(live("a"), 2);
}

TEST_F(UserPoolTest, TheSameOrderAgainIsTheSamePoolAndAnyOtherIsRefused) {
  EXPECT_EQ(*make("pool", "ann"), UserPool::Claim::made);
  serve(work_profile);
  EXPECT_EQ(*make("pool", "ann", {{"cpu", "1"}}), UserPool::Claim::existed);
  EXPECT_EQ(make("pool", "ann", {{"cpu", "2"}}).error().kind, Refusal::Kind::conflict);
  EXPECT_EQ(make("pool", "bob").error().kind, Refusal::Kind::conflict);
}

TEST_F(UserPoolTest, ANameWithPodsOrStateOfAnothersIsLeftUntouched) {
  pool.add({.name = "stray", .phase = Phase::running});
  cluster.pool("stored").store({R"({"version":1,"serial":1,"target":3,"ttlSeconds":0,
      "busyInForce":false,"retired":{},"blocks":{}})",
                                ""});
  world.run_for(1s);
  for (const char* name : {"pool", "stored"}) {
    EXPECT_EQ(make(name, "ann").error().message, fmt::format("the name '{}' is taken", name));
  }
  world.run_for(10min);
  EXPECT_THAT(daemon->instance.pools(), IsEmpty());
  EXPECT_EQ(pool.stores_received + pool.deletes_received, 0);
  EXPECT_EQ(cluster.pool("stored").stores_received, 1);
  EXPECT_EQ(cluster.pool("stored").creates_received, 0);
}

TEST_F(UserPoolTest, AConfiguredPoolWaitsForAUsersPoolOfItsName) {
  run("pool", "ann", 2);
  const auto before = pool.running();
  serve(std::string(work_profile) + "pools: {pool: {max: 5, min: 5, worker: {image: other}}}");
  world.run_for(1min);
  EXPECT_EQ(pool.running(), before);
  world.run_for(5min);
  EXPECT_THAT(pool.running(), SizeIs(5));
  EXPECT_FALSE(controller().spec().origin);
}

TEST_F(UserPoolTest, ExpiryTakesBusyPodsFirstAndTheRecordLast) {
  pool.kubelet.stop_time = 30s;
  run("pool", "ann", 2);
  set_all_busy("pool");
  world.run_for(5min);
  EXPECT_THAT(pool.live(), IsEmpty());
  EXPECT_THAT(pool.pods(), SizeIs(2));
  EXPECT_THAT(scale({.target = 1}).error().message,
              HasSubstr("is being deleted: its program was silent"));
  serve(work_profile);
  EXPECT_TRUE(exists());
  world.run_for(30s);
  EXPECT_FALSE(exists());
  EXPECT_EQ(pool.state.version, "");
}

TEST_F(UserPoolTest, NoOutageExpiresAPool) {
  run("pool", "ann", 2);
  daemon->process.freeze_for(1h);
  world.run_for(61min);
  EXPECT_THAT(pool.running(), SizeIs(2));
  cluster.faults.outage_until = world.now() + 1h;
  world.run_for(61min);
  EXPECT_THAT(pool.running(), SizeIs(2));
  daemon.reset();
  world.run_for(1h);
  serve(work_profile);
  world.run_for(4min);
  EXPECT_THAT(pool.running(), SizeIs(2));
}

TEST_F(UserPoolTest, WithoutItsProfileAPoolKeepsItsWorkersAndGetsNoMore) {
  run("pool", "ann", 2);
  serve("pools: {}");
  ASSERT_TRUE(scale({.target = 3}));
  world.run_for(1min);
  EXPECT_EQ(pool.creates_received + pool.deletes_received, 2);
  EXPECT_THAT(only_shortfall().message, HasSubstr("taken out of the configuration"));
  daemon->instance.configure(model_fleet(work_profile));
  EXPECT_TRUE(runs(3, 10s));
  EXPECT_EQ(pool.deletes_received, 0);
}

TEST_F(UserPoolTest, AnEditedProfileMakesWorkersOutdatedAndKeepsThem) {
  run("pool", "ann", 2);
  daemon->instance.configure(model_fleet("profiles: {work: {max: 20, worker: {image: newer}}}"));
  world.run_for(1min);
  EXPECT_EQ(pool.deletes_received, 0);
  EXPECT_TRUE(controller().state().roster().find(pool.running().front())->outdated);
}

TEST_F(UserPoolTest, APoolWhoseSecretIsRefusedIsGoneByTheTimeItsCallerHears) {
  const auto make_with_secret = [&] {
    return await<UserPool::Claim>([&](const auto& reply) {
      daemon->instance.fleet()->make_pool("pool", {"work", "ann", {}, {"key"}, "digest"},
                                          Secrets{{{"key", "text"}}}, reply);
    });
  };
  pool.refuses_secrets = {Reason::forbidden, "secrets is forbidden"};
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_THAT(make_with_secret().error().message, HasSubstr("secrets is forbidden"));
    EXPECT_THAT(daemon->instance.pools(), IsEmpty());
    EXPECT_EQ(pool.state.version, "");
  }

  pool.refuses_secrets.reset();
  ASSERT_TRUE(make_with_secret());
  serve(work_profile);
  pool.refuses_secrets = {Reason::quota_exceeded, "exceeded quota"};
  EXPECT_FALSE(make_with_secret());
  world.run_for(10s);
  EXPECT_EQ(controller().phase(), PoolPhase::active);
}

TEST_F(UserPoolTest, PoolsAreLimitedForEachUserAndInAll) {
  serve(std::string(work_profile) + "budget: {pools: 3, perUser: {pools: 2}}");
  ASSERT_TRUE(make("a1", "ann") && make("a2", "ann") && make("a2", "ann"));
  EXPECT_THAT(make("a3", "ann").error().message, HasSubstr("each user may have 2 pools"));
  ASSERT_TRUE(make("b1", "bob"));
  EXPECT_THAT(make("b2", "bob").error().message, HasSubstr("3 pools in all"));
}

}  // namespace
}  // namespace podpool::sim
