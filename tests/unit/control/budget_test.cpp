#include "unit/control/budget_fixture.hpp"

namespace podpool::sim {
namespace {

TEST_F(BudgetTest, IdleWorkersMoveOnceAWishHasLastedWhateverTheShrinkDelay) {
  serve("budget: {pods: 8}\nprofiles: {work: {max: 20, shrinkDelay: 1h, worker: {image: work}}}");
  run("a", "ann", 8);
  ASSERT_TRUE(make("b", "bob"));
  ASSERT_TRUE(scale({.target = 10}, "b"));
  world.run_for(2500ms);
  EXPECT_EQ(live("a"), 8);
  EXPECT_THAT(why_short("b"), HasSubstr("once a target has stood for 3s"));
  world.run_for(2500ms);
  EXPECT_EQ(live("a"), 4);
  EXPECT_EQ(live("b"), 4);
  world.run_for(5s);
  EXPECT_EQ(why_short("a"), "this pool's fair share of the budget of 8 pods is 4 pods");
  EXPECT_EQ(why_short("b"), why_short("a"));
}

TEST_F(BudgetTest, TheMinimumsOfAUsersPoolsGainThatUserNothing) {
  serve("budget: {pods: 8}\nprofiles: {work: {min: 2, max: 20, worker: {image: work}}}");
  for (const char* name : {"a", "b", "c", "d"}) run(name, "ann", 2);
  run("e", "bob", 10);
  EXPECT_EQ(live("e"), 4);
}

TEST_F(BudgetTest, NoParameterTakesAPodOutOfIt) {
  serve_with("{cpu: 8}");
  EXPECT_THAT(make("a", "ann", {{"cpu", "0"}}).error().message,
              HasSubstr("cpu: must be more than 0"));
}

TEST_F(BudgetTest, BusyWorkersFinishFirstAndWhicheverIsFreeFirstGoes) {
  serve_with("{pods: 8}");
  run("a", "ann", 8);
  set_all_busy("a");
  run("b", "bob", 10);
  EXPECT_EQ(live("a"), 8);
  EXPECT_EQ(yielding("a"), 4);
  EXPECT_EQ(live("b"), 0);
  EXPECT_THAT(controller("b").status().shortfall, SizeIs(1));

  auto busy = cluster.pool("a").running();
  const auto stays = [&](const auto& name) {
    return controller("a").state().roster().find(name)->stays();
  };
  const auto freed = std::ranges::find_if(busy, stays);
  const std::string freed_name = std::move(*freed);
  busy.erase(freed);
  ASSERT_TRUE(scale({.busy = busy}, "a"));
  world.run_for(10s);
  EXPECT_FALSE(cluster.pool("a").pods().contains(freed_name));
  EXPECT_EQ(yielding("a"), 3);
  EXPECT_EQ(live("b"), 1);
}

TEST_F(BudgetTest, WorkersStayIfTheOtherNoLongerWantsTheirPlaces) {
  serve_with("{pods: 8}");
  run("a", "ann", 8);
  set_all_busy("a");
  run("b", "bob", 10);
  ASSERT_TRUE(scale({.target = 0}, "b"));
  world.run_for(5s);
  EXPECT_EQ(controller("a").status().counts.running, 8);
  EXPECT_EQ(cluster.pool("a").creates_received, 8);
}

TEST_F(BudgetTest, TerminatingPodsKeepTheirRoom) {
  serve_with("{pods: 2}");
  cluster.pool("a").kubelet.stop_time = 1min;
  run("a", "ann", 2);
  ASSERT_TRUE(scale({.target = 0}, "a"));
  run("b", "bob", 2);
  EXPECT_EQ(live("b"), 0);
  EXPECT_EQ(why_short("b"),
            "waiting for other pods to end, to keep within the budget of 2 pods; the room is held "
            "by 2 terminating pods");
  EXPECT_EQ(controller("b").status().below_share, 2);
  world.run_for(1min);
  EXPECT_EQ(live("b"), 2);
}

TEST_F(BudgetTest, OneUserIsKeptToTheirLimitAndAPodThatCannotFitIsRefused) {
  serve_with("{cpu: 100, perUser: {cpu: 5}}");
  run("a", "ann", 8, {{"cpu", "2"}});
  EXPECT_EQ(live("a"), 2);
  EXPECT_THAT(why_short("a"), HasSubstr("each user's 5 CPU"));
  EXPECT_EQ(make("big", "ann", {{"cpu", "6"}}).error().message,
            "one pod needs 6 CPU, and the budget allows 5 CPU for each user");
}

TEST_F(BudgetTest, APodCountsForWhatItWasMadeWith) {
  const auto with_cpu = [](const std::string& cpu) {
    return "budget: {cpu: 8}\npools: {a: {max: 9, worker: {image: work, cpu: " + cpu + "}}}";
  };
  serve(with_cpu("4"));
  ASSERT_TRUE(scale({.target = 8}, "a"));
  world.run_for(10s);
  serve(with_cpu("1"));
  world.run_for(1min);
  EXPECT_EQ(live("a"), 2);
}

TEST_F(BudgetTest, APoolThatCannotStartPodsLeavesItsShareToOthers) {
  serve_with("{pods: 8}");
  cluster.pool("a").quota = 0;
  run("a", "ann", 8);
  run("b", "bob", 8);
  EXPECT_EQ(live("b"), 7);
}

TEST_F(BudgetTest, ABlockThatHasStartedKeepsItsPod) {
  serve(std::string(work_profile) +
        "budget: {pods: 2}\nauth: {disabled: true}\n"
        "pools: {pool: {mode: blocks, max: 9, worker: {image: work}}}");
  for (const char* id : {"1", "2", "3"}) ASSERT_TRUE(submit(id));
  world.run_for(5s);
  run("b", "bob", 2);
  EXPECT_EQ(live("pool"), 2);
  EXPECT_THAT(blocks().block("3")->reason, HasSubstr("Budget"));
  EXPECT_THAT(why_short("b"), HasSubstr("held by 1 block that has started"));
  EXPECT_EQ(controller("b").status().below_share, 1);
  pool.finish(pool.running().front(), 0);
  world.run_for(10s);
  EXPECT_EQ(live("pool"), 1);
  EXPECT_EQ(live("b"), 1);
}

}  // namespace
}  // namespace podpool::sim
