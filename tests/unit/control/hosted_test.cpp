#include "unit/control/group_fixture.hpp"

namespace podpool::sim {
namespace {

class HostedTest : public GroupTest {
 protected:
  static std::string hosted(const std::string& more = "", const std::string& rest = "") {
    return "profiles: {work: {max: 20, scheduler: {kind: dask}, worker: {image: work}, " + more +
           "}}\n" + rest;
  }

  ModelPool& schedulers(const std::string& name) { return cluster.pool(name + ".scheduler"); }
  SchedulerStatus scheduler(const char* name) {
    return controller(name).status().scheduler.value();
  }
  void reload(const std::string& yaml) { daemon->instance.configure(model_fleet(yaml)); }

  Ending ending_of(const char* name) {
    EXPECT_TRUE(world.run_until([&] { return daemon->instance.find(name) == nullptr; }, 3h));
    const auto any = [](const EndedPool& /*pool*/) { return true; };
    return daemon->instance.fleet()->ended_pools().find(name, world.wall_time(), any)->ending;
  }
};

TEST_F(HostedTest, AGoalHoldsWithNoCallerAndBoundsEveryCall) {
  serve(hosted());
  run("a", "ann", 0);
  ASSERT_TRUE(scale({.goal = Goal{2, 4}}, "a"));
  EXPECT_EQ(scale({.target = 9, .ttl = 5s}, "a")->requested, 9);
  EXPECT_EQ(controller("a").status().target, 4);
  serve(hosted());
  world.run_for(30min);
  EXPECT_EQ(live("a"), 2);
}

TEST_F(HostedTest, SchedulersLeaveRoomForAWorkerEachAndOwnersTakeTurns) {
  serve(hosted("", "budget: {pods: 5}"));
  run("a", "ann", 9);
  EXPECT_EQ(live("a"), 4);
  run("a2", "ann", 9);
  run("a3", "ann", 9);
  run("b", "bob", 9);
  EXPECT_EQ(scheduler("a2").phase, SchedulerPhase::running);
  EXPECT_THAT(scheduler("b").message, HasSubstr("no room for one more scheduler with a worker"));
  EXPECT_EQ(live("a") + live("a2"), 3);

  daemon->instance.fleet()->user_pool("a")->end(EndReason::deleted, [](const auto& /*refusal*/) {});
  world.run_for(20s);
  EXPECT_EQ(scheduler("b").phase, SchedulerPhase::running);
  EXPECT_EQ(scheduler("a3").reason, "Budget");
}

TEST_F(HostedTest, OneThatOnlySizesIsReplacedAndItsWorkersNeverNotice) {
  const auto sized = [](const std::string& app) {
    return "profiles: {work: {max: 9, scheduler: {kind: celery, app: " + app +
           "}, worker: {image: work}}}";
  };
  serve(sized("a"));
  run("a", "ann", 2);
  const auto workers = cluster.pool("a").running();
  ASSERT_TRUE(scale({.target = 0, .busy = {{"*"}}, .caller = Caller{"first"}}, "a"));
  const std::string first = schedulers("a").running().at(0);
  schedulers("a").finish(first, 1);
  world.run_for(5s);
  const std::string second = schedulers("a").running().at(0);
  EXPECT_NE(second, first);
  EXPECT_TRUE(scale({.caller = Caller{"second"}}, "a"));

  reload(sized("b"));
  world.run_for(1min);
  EXPECT_NE(schedulers("a").running().at(0), second);

  ASSERT_TRUE(scale({.working = true}, "a"));
  daemon->instance.fleet()->user_pool("a")->renew();
  schedulers("a").kubelet.starts_pods = false;
  reload(sized("broken"));
  world.run_for(55min);
  EXPECT_EQ(cluster.pool("a").running(), workers);
  EXPECT_EQ(ending_of("a").reason, EndReason::expired);
}

TEST_F(HostedTest, OneThatOnlySizesIsMissedUntilItCallsAndTakesItsBusyListWithIt) {
  serve("pools: {pool: {max: 9, scheduler: {kind: celery, app: a}, worker: {image: work}}}");
  const char* unknown = R"(podpool_demand_unknown_pools{pool="pool",reason="Scheduler"} 1)";
  settle_at(2);
  EXPECT_THAT(daemon->instance.render_metrics(), HasSubstr(unknown));
  ASSERT_TRUE(scale({.busy = {{"*"}}, .caller = Caller{"celery"}}));
  EXPECT_THAT(daemon->instance.render_metrics(), testing::Not(HasSubstr(unknown)));

  reload("pools: {pool: {max: 9, worker: {image: work}}}");
  world.run_for(1min);
  EXPECT_EQ(live("pool"), 2);
  settle_at(0);
}

TEST_F(HostedTest, WorkersOfOneThatOnlySizesAreBusyBeforeItsFirstCall) {
  const std::string keys = "pools: {pool: {max: 9, drainTimeout: 1h, worker: {image: work}, ";
  schedulers("pool").kubelet.starts_pods = false;
  serve(keys + "scheduler: {kind: celery, app: a}}}");
  settle_at(2);
  const auto workers = pool.running();
  pool.delete_gracefully(workers.front());
  ASSERT_TRUE(scale({.target = 0}));
  world.run_for(1min);
  EXPECT_THAT(pool.released, IsEmpty());
  EXPECT_THAT(pool.running(), testing::Contains(workers.back()));

  reload(keys + "}}");
  settle_at(0);
}

TEST_F(HostedTest, APoolThatCouldNeverHaveAWorkerIsRefused) {
  serve(hosted("", "budget: {perUser: {pods: 1}}"));
  EXPECT_THAT(make("a", "ann").error().message,
              HasSubstr("a scheduler and one worker need 2 pods"));
}

TEST_F(HostedTest, NeitherTheBudgetNorARollNorTheLossOfItsProfileTakesAScheduler) {
  const std::string rolling = "replaceOutdated: true, maxLifetime: 1m";
  serve(hosted(rolling));
  run("a", "ann", 2);
  const auto first = schedulers("a").running();
  for (const std::string& yaml :
       {hosted(rolling, "budget: {pods: 0}"),
        std::string(
            "profiles: {work: {max: 9, scheduler: {kind: dask, port: 1}, worker: {image: other}}}"),
        std::string("profiles: {work: {max: 9, worker: {image: other}}}"),
        std::string("profiles: {}")}) {
    reload(yaml);
    world.run_for(10min);
    EXPECT_EQ(schedulers("a").running(), first) << yaml;
  }
}

TEST_F(HostedTest, APoolKeepsItsLastIdleTimeoutAndItsKindWhenItsProfileGoes) {
  serve(hosted());
  run("a", "ann", 1);
  reload(hosted("idleTimeout: false"));
  world.run_for(1s);
  serve("profiles: {other: {max: 1, worker: {image: work}}}");
  world.run_for(3h);
  EXPECT_EQ(controller("a").spec().scheduler_kind(), SchedulerKind::dask);
}

TEST_F(HostedTest, ASchedulerThatCannotCallIsNeverSaidToBeIdle) {
  serve(hosted());
  run("a", "ann", 1);
  run("b", "ann", 1);
  world.run_for(2min);
  EXPECT_THAT(controller("a").status().problem->message, HasSubstr("has not called the daemon"));
  ASSERT_TRUE(scale({.target = 1, .caller = Caller{"dask"}}, "b"));
  EXPECT_FALSE(controller("b").status().problem);
  EXPECT_THAT(ending_of("a").detail, HasSubstr("has not called the daemon for 1h"));
  EXPECT_EQ(ending_of("b").reason, EndReason::idle);
}

TEST_F(HostedTest, TheStartupTimeoutLastsUntilTheFirstCall) {
  serve(hosted("startupTimeout: 1m, idleTimeout: false"));
  run("a", "ann", 1);
  ASSERT_TRUE(scale({.target = 1, .caller = Caller{"dask"}}, "a"));
  run("b", "ann", 1);
  EXPECT_THAT(ending_of("b").detail, HasSubstr("StartupTimeout: it has not called the daemon"));
  EXPECT_EQ(scheduler("a").phase, SchedulerPhase::running);
}

TEST_F(HostedTest, ASchedulerCountsInUsage) {
  serve(hosted());
  run("a", "ann", 1);
  UsageMeter& meter = daemon->instance.fleet()->usage_recorder().meter();
  meter.take();
  world.run_for(2s);
  EXPECT_NEAR(meter.read().begin()->second.at({"ann", "work"}).pod_seconds(), 4, 0.1);
}

TEST_F(HostedTest, ASchedulerThatNeverStartsEndsWithItsCallersSilenceOrItsTimeout) {
  serve(hosted());
  schedulers("a").kubelet.starts_pods = schedulers("b").kubelet.starts_pods = false;
  run("a", "ann", 1);
  EXPECT_EQ(live("a"), 0);
  EXPECT_EQ(ending_of("a").reason, EndReason::expired);
  serve(hosted("startupTimeout: 1m"));
  run("b", "ann", 1);
  EXPECT_THAT(ending_of("b").detail, HasSubstr("StartupTimeout"));
}

TEST_F(HostedTest, AUserWhoIsTakenOffTheProfileFinishesTheirWorkAndThenLosesTheScheduler) {
  serve(hosted("drainTimeout: 10m"));
  run("a", "ann", 1);
  set_all_busy("a");
  reload(hosted("drainTimeout: 10m, users: [bob]"));
  world.run_for(9min);
  EXPECT_EQ(live("a"), 1);
  EXPECT_EQ(ending_of("a").reason, EndReason::revoked);
  EXPECT_THAT(schedulers("a").pods(), IsEmpty());
}

TEST_F(HostedTest, AConfiguredPoolMakesACrashingSchedulerEverMoreSlowlyAndDropsOneThatIsNotWanted) {
  schedulers("pool").kubelet.exits_after = 1s;
  serve("pools: {pool: {min: 1, max: 2, scheduler: {kind: dask}, worker: {image: work}}}");
  world.run_for(10min);
  EXPECT_LT(schedulers("pool").creates_received, 40);
  schedulers("pool").kubelet.exits_after.reset();
  world.run_for(1min);
  ASSERT_THAT(schedulers("pool").running(), SizeIs(1));

  serve("pools: {pool: {min: 1, max: 2, worker: {image: work}}}");
  world.run_for(1min);
  EXPECT_THAT(schedulers("pool").pods(), IsEmpty());
  ASSERT_THAT(pool.pods(), SizeIs(1));
  EXPECT_EQ(pool.pods().begin()->second.made_for, 0);
}

}  // namespace
}  // namespace podpool::sim
