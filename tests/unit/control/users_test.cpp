// What follows from who a pool's owner is, and from whether it has work.

#include "unit/control/budget_fixture.hpp"

namespace podpool::sim {
namespace {

class UsersTest : public BudgetTest {
 protected:
  Fleet& fleet() { return *daemon->instance.fleet(); }

  /// Calls as a live program does, for this many minutes.
  void keep_calling(const char* name, int minutes, const ScaleRequest& request = {}) {
    for (int i = 0; i < minutes && fleet().find(name) != nullptr; ++i) {
      fleet().user_pool(name)->renew();
      static_cast<void>(scale(request, name));
      world.run_for(1min);
    }
  }

  std::optional<EndReason> why_ended(const char* name) {
    const auto* ended =
        fleet().ended_pools().find(name, world.wall_time(), [](const auto&) { return true; });
    return ended == nullptr ? std::nullopt : std::optional(ended->ending.reason);
  }

  static constexpr const char* idle_profile =
      "profiles: {work: {max: 9, idleTimeout: 10m, worker: {image: work}}}";
};

TEST_F(UsersTest, AWeightFromTheHubsGroupsHoldsAfterARestartAndFollowsAChange) {
  const std::string budget = "{pods: 8, overrides: [{groups: [staff], weight: 3}]}";
  serve_with(budget);
  fleet().set_hub_groups("ann", {"staff"});
  run("a", "ann", 8);
  run("b", "bob", 8);
  EXPECT_EQ(live("a"), 6);
  serve_with(budget);
  world.run_for(1min);
  EXPECT_EQ(cluster.pool("a").deletes_received, 2);

  fleet().set_hub_groups("ann", {});
  world.run_for(10s);
  serve_with(budget);
  world.run_for(1min);
  EXPECT_EQ(live("a"), 4);
  EXPECT_EQ(live("b"), 4);
}

TEST_F(UsersTest, TheFirstOverrideThatNamesAUserIsLaidOverTheLimitsForAll) {
  serve_with(R"({perUser: {pods: 2, pools: 1}, overrides: [
      {users: [ann], perUser: {pods: 5}}, {groups: [staff], perUser: {pods: 7, pools: 2}}]})");
  for (const char* user : {"ann", "bob"}) fleet().set_hub_groups(user, {"staff"});
  run("a", "ann", 9);
  run("b", "bob", 9);
  run("c", "cy", 9);
  EXPECT_THAT((std::vector{live("a"), live("b"), live("c")}), ElementsAre(5, 7, 2));
  EXPECT_TRUE(make("b2", "bob"));
  EXPECT_THAT(
      make("a2", "ann").error().message,
      HasSubstr("you have a (made 30s ago, idle for 30s); close its cluster, or end one with"));
}

TEST_F(UsersTest, WhoeverLeavesTheGroupOfAProfileOrOfAChoiceLosesItsWorkers) {
  serve(R"(
profiles:
  work:
    groups: [staff, students]
    max: 9
    parameters: {size: {default: small, choices: {small: {}, gpu: {groups: [staff], worker: {gpu: 1}}}}}
    worker: {image: work})");
  EXPECT_THAT(make("a", "ann").error().message, HasSubstr("no profile 'work'"));
  fleet().set_hub_groups("ann", {"students"});
  EXPECT_EQ(make("a", "ann", {{"size", "gpu"}}).error().message,
            "parameters.size: must be one of small");
  fleet().set_hub_groups("ann", {"staff"});
  run("gpu", "ann", 2, {{"size", "gpu"}});
  run("small", "ann", 2);
  fleet().set_hub_groups("ann", {"students"});
  world.run_for(5s);
  EXPECT_EQ(live("gpu"), 0);
  EXPECT_EQ(live("small"), 2);
  fleet().set_hub_groups("ann", {});
  world.run_for(5s);
  EXPECT_EQ(live("small"), 0);
}

TEST_F(UsersTest, TwoUsersWhoseSlugsAreOneGetNoPoolThatUsesIt) {
  serve(R"(profiles: {work: {max: 9, worker: {image: work, env: {HOME: "/{{owner.slug}}"}}}})");
  const std::string first = std::string(50, 'a') + "17383";
  const std::string second = std::string(50, 'a') + "70295";
  fleet().set_hub_groups(first, {});
  EXPECT_TRUE(make("a", first));
  EXPECT_THAT(make("b", second).error().message, HasSubstr("same slug"));
  EXPECT_THAT(make("c", "").error().message, HasSubstr("takes a user's token"));
}

TEST_F(UsersTest, APoolWithNoWorkEndsHoweverOftenItCallsAndSaysWhyForAnHour) {
  serve(idle_profile);
  run("a", "ann", 2);
  const auto connected = cluster.pool("a").running();
  keep_calling("a", 30, {.busy = connected, .working = true});
  keep_calling("a", 9, {.busy = connected, .working = false});
  EXPECT_EQ(live("a"), 2);
  keep_calling("a", 2, {.busy = connected, .working = false});
  EXPECT_EQ(live("a"), 0);
  EXPECT_EQ(why_ended("a"), EndReason::idle);
  world.run_for(1h);
  EXPECT_FALSE(why_ended("a"));
}

TEST_F(UsersTest, APoolThatWasNeverToldWorksWhileAWorkerIsBusy) {
  serve(idle_profile);
  run("a", "ann", 2);
  keep_calling("a", 30, {.busy = cluster.pool("a").running()});
  EXPECT_EQ(live("a"), 2);
  keep_calling("a", 11, {.busy = std::vector<std::string>()});
  EXPECT_EQ(why_ended("a"), EndReason::idle);
}

TEST_F(UsersTest, WorkThatHasNoWorkerYetIsRememberedThroughARestart) {
  serve(idle_profile);
  ASSERT_TRUE(make("a", "ann") && scale({.working = true}, "a"));
  serve(idle_profile);
  keep_calling("a", 30);
  EXPECT_NE(fleet().find("a"), nullptr);
}

TEST_F(UsersTest, NoOutageEndsAPoolForIdleness) {
  serve(idle_profile);
  run("a", "ann", 2);
  keep_calling("a", 9);
  daemon->process.freeze_for(1h);
  world.run_for(1h);
  keep_calling("a", 9);
  EXPECT_EQ(live("a"), 2);
}

}  // namespace
}  // namespace podpool::sim
