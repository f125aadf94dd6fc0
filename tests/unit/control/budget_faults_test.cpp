// What must not hold the budget, or get round it.

#include <fmt/core.h>

#include "unit/control/budget_fixture.hpp"

namespace podpool::sim {
namespace {

TEST_F(BudgetTest, PodsOnADeadNodeStopCountingSoonAfterTheirGrace) {
  serve_with("{pods: 4, perUser: {pools: 1}}");
  run("a", "ann", 4);
  for (const auto& name : cluster.pool("a").running()) cluster.pool("a").kill_node_of(name);
  daemon->instance.fleet()->user_pool("a")->end(EndReason::deleted, [](const auto&) {});
  run("b", "bob", 4);
  world.run_for(45s);
  EXPECT_EQ(live("b"), 0);
  EXPECT_EQ(make("a2", "ann").error().kind, Refusal::Kind::full);

  world.run_for(10s);
  EXPECT_EQ(live("b"), 4);
  EXPECT_TRUE(make("a2", "ann"));
  EXPECT_EQ(controller("a").status().counts.stuck_terminating, 4);

  serve_with("{pods: 4}");
  EXPECT_EQ(daemon->instance.fleet()->enforcer().used()[Resource::pods], 4);
  for (const auto& entry : std::map(cluster.pool("a").pods()))
    cluster.pool("a").vanish(entry.first);
  world.run_for(1s);
  EXPECT_EQ(daemon->instance.find("a"), nullptr);
}

TEST_F(BudgetTest, WhatAdmissionAddsIsCountedBeforeThePodIsMade) {
  serve_with("{cpu: 7}");
  cluster.pool("a").added_by_admission[Resource::cpu] = 2000;
  run("a", "ann", 8);
  EXPECT_EQ(cluster.pool("a").creates_received, 2);
  EXPECT_EQ(daemon->instance.fleet()->enforcer().used()[Resource::cpu], 6000);

  cluster.pool("a").added_by_admission = {};
  world.run_for(1min);
  EXPECT_EQ(live("a"), 3);
  EXPECT_EQ(cluster.pool("a").deletes_received, 0);
}

TEST_F(BudgetTest, APodThatAdmissionMakesTooLargeTakesNothingFromOthers) {
  serve_with("{cpu: 4}");
  run("a", "ann", 4);
  cluster.pool("b").added_by_admission[Resource::cpu] = 4000;
  run("b", "bob", 2);
  EXPECT_EQ(cluster.pool("a").deletes_received + cluster.pool("b").creates_received, 0);
  EXPECT_EQ(why_short("b"), "one pod needs 5 CPU, and the budget allows 4 CPU in all");
}

TEST_F(BudgetTest, EachPodCountsForItsOwnVariant) {
  serve(R"(
budget: {cpu: 8}
pools:
  a:
    max: 9
    worker: {image: work}
    variants: [{name: large, max: 1, worker: {cpu: 4}}, {name: small, worker: {cpu: 1}}])");
  ASSERT_TRUE(scale({.target = 9}, "a"));
  world.run_for(1min);
  EXPECT_EQ(live("a"), 5);
  EXPECT_EQ(cluster.pool("a").creates_received, 5);
}

TEST_F(BudgetTest, RoomThatALargeOldPodLeavesIsUsedBySmallNewOnes) {
  const auto with_cpu = [](const std::string& cpu) {
    return "budget: {cpu: 8}\npools: {a: {max: 9, worker: {image: work, cpu: " + cpu + "}}}";
  };
  serve(with_cpu("5"));
  ASSERT_TRUE(scale({.target = 8}, "a"));
  world.run_for(10s);
  serve(with_cpu("1"));
  world.run_for(10s);
  EXPECT_EQ(live("a"), 4);
}

constexpr const char* blocks_pool = "pool: {mode: blocks, max: 9, worker: {image: work}}";

TEST_F(BudgetTest, BlocksThatCannotStartGiveTheirPlacesUpAndRunLater) {
  const std::string yaml = fmt::format(
      "{}budget: {{pods: 8}}\nauth: {{disabled: true}}\npools: {{{}}}", work_profile, blocks_pool);
  serve(yaml);
  pool.kubelet.starts_pods = false;
  for (int i = 0; i < 8; ++i) ASSERT_TRUE(submit(std::to_string(i)));
  world.run_for(1s);
  serve(yaml);
  run("b", "bob", 8);
  EXPECT_EQ(live("b"), 4);
  EXPECT_EQ(blocks().block("7")->state, BlockState::pending);
  EXPECT_EQ(blocks().block("7")->code, "Budget");

  pool.kubelet.starts_pods = true;
  for (const auto& name : pool.live()) pool.start(name);
  ASSERT_TRUE(scale({.target = 0}, "b"));
  world.run_for(10s);
  for (const BlockView& block : blocks().blocks()) EXPECT_EQ(block.state, BlockState::running);
  EXPECT_EQ(pool.creates_received, 12);
}

TEST_F(BudgetTest, ABlockThatStartsAsItGivesWayDoesNotRunTwice) {
  serve(fmt::format("{}budget: {{pods: 2}}\nauth: {{disabled: true}}\npools: {{{}}}", work_profile,
                    blocks_pool));
  pool.kubelet = {.starts_pods = false, .stop_time = 10s};
  ASSERT_TRUE(submit("1") && submit("2"));
  world.run_for(1s);
  const std::string pod = blocks().block("2")->pod;
  pool.edit(pod, [](Pod& it) {
    it.node = "node";
    it.waiting = Reason::image_pull;
  });
  run("b", "bob", 2);
  ASSERT_TRUE(pool.pods().at(pod).terminating);
  pool.finish(pod, 143);
  world.run_for(1s);
  EXPECT_EQ(blocks().block("2")->state, BlockState::failed);
}

TEST_F(BudgetTest, ABlockWhoseSidecarKeepsItsPodPendingDoesNotGiveWay) {
  serve(fmt::format("{}budget: {{pods: 2}}\nauth: {{disabled: true}}\npools: {{{}}}", work_profile,
                    blocks_pool));
  pool.kubelet.starts_pods = false;
  ASSERT_TRUE(submit("1") && submit("2"));
  world.run_for(1s);
  for (const auto& name : pool.live()) {
    pool.edit(name, [](Pod& it) {
      it.node = "node";
      it.waiting = Reason::image_pull;
      it.has_started = true;
    });
  }
  run("b", "bob", 2);
  EXPECT_EQ(pool.deletes_received, 0);
}

TEST_F(BudgetTest, AConfiguredMinimumComesBeforeBlocks) {
  const auto with_min = [](int min) {
    return fmt::format(
        "budget: {{pods: 4}}\nauth: {{disabled: true}}\npools: {{{}, a: {{min: {}, max: 4, worker: "
        "{{image: work}}}}}}",
        blocks_pool, min);
  };
  serve(with_min(0));
  for (const char* id : {"1", "2", "3"}) ASSERT_TRUE(submit(id));
  world.run_for(5s);
  daemon->instance.configure(model_fleet(with_min(3)));
  world.run_for(10s);
  EXPECT_EQ(controller("a").state().allowance().share.value_or(3), 3);
  ASSERT_TRUE(submit("4"));
  for (const char* id : {"1", "2"}) pool.finish(blocks().block(id)->pod, 0);
  world.run_for(10s);
  EXPECT_EQ(live("a"), 3);
}

TEST_F(BudgetTest, AWishThatDoesNotLastTakesNoWorkerButGetsFreeRoomAtOnce) {
  serve_with("{pods: 8}");
  run("a", "ann", 6);
  ASSERT_TRUE(make("b", "bob"));
  for (int i = 0; i < 10; ++i) {
    ASSERT_TRUE(scale({.target = 8}, "b"));
    world.run_for(500ms);
    EXPECT_EQ(live("b"), 2);
    ASSERT_TRUE(scale({.target = 0}, "b"));
    world.run_for(3s);
  }
  EXPECT_EQ(cluster.pool("a").deletes_received, 0);
}

TEST_F(BudgetTest, AWishThatDipsNowAndThenGetsItsShareAfterOneDrainTimeout) {
  serve_with_timeout("budget: {pods: 8}");
  run("a", "ann", 8);
  set_all_busy("a");
  ASSERT_TRUE(make("b", "bob"));
  const Duration took = time_until("b", 4, [&](int second) {
    if (second % 10 == 9) {
      ASSERT_TRUE(scale({.target = 0}, "b"));
      world.run_for(300ms);
    }
    ASSERT_TRUE(scale({.target = 4}, "b"));
  });
  EXPECT_GT(took, 66s);
  EXPECT_LT(took, 75s);
}

TEST_F(BudgetTest, MovingATargetBetweenPoolsDoesNotStartTheTimeAnew) {
  serve_with_timeout("budget: {pods: 8}");
  for (const char* name : {"a1", "a2"}) {
    run(name, "ann", 4);
    set_all_busy(name);
  }
  ASSERT_TRUE(make("b", "bob") && scale({.target = 4}, "b"));
  const Duration took = time_until("b", 4, [&](int second) {
    const bool is_first = second / 20 % 2 == 0;
    ASSERT_TRUE(scale({.target = is_first ? 4 : 0}, "a1") &&
                scale({.target = is_first ? 0 : 4}, "a2"));
  });
  EXPECT_LT(took, 75s);
}

TEST_F(BudgetTest, OfferingOtherWorkersJustBeforeTheDeadlineDoesNotPutItOff) {
  serve_with_timeout("budget: {pods: 8}");
  for (const char* name : {"a1", "a2"}) {
    run(name, "ann", 4);
    set_all_busy(name);
  }
  ASSERT_TRUE(scale({.target = 0}, "a1") && make("b", "bob") && scale({.target = 8}, "b"));
  const Duration took = time_until("b", 4, [&](int second) {
    if (second == 50) {
      ASSERT_TRUE(scale({.target = 0}, "a2"));
    }
    if (second == 55) {
      ASSERT_TRUE(scale({.target = 4}, "a1"));
    }
  });
  EXPECT_LT(took, 75s);
}

TEST_F(BudgetTest, TimeThatOnePoolHasSpentIsNotTakenFromAnothersWorker) {
  serve_with_timeout("budget: {pods: 4}");
  for (const char* name : {"a", "z"}) {
    run(name, "ann", 2);
    set_all_busy(name);
  }
  ASSERT_TRUE(scale({.target = 0}, "z"));
  run("b", "bob", 2);
  world.run_for(45s);
  ASSERT_TRUE(scale({.target = 0}, "b") && scale({.target = 2}, "z") && scale({.target = 0}, "a"));
  world.run_for(8s);
  ASSERT_TRUE(scale({.target = 2}, "b"));
  world.run_for(1min);
  EXPECT_EQ(live("a") + live("z"), 4);
}

TEST_F(BudgetTest, ALeaverWhoseReplacementNeverWorksHoldsNoPlaceBeyondTheShare) {
  serve_with_timeout("budget: {pods: 2}");
  run("a", "ann", 1);
  set_all_busy("a");
  cluster.pool("a").kubelet.starts_pods = false;
  ASSERT_TRUE(await<DrainEffect>([&](const auto& reply) {
    controller("a").scale_requests()->drain({cluster.pool("a").running()}, reply);
  }));
  run("b", "bob", 1);
  EXPECT_LT(time_until("b", 1, [](int) {}), 1min);
}

TEST_F(BudgetTest, AWorkerThatWasLeftInPeaceForAWhileHasAllItsTimeAgain) {
  serve_with_timeout("budget: {pods: 8}");
  run("a", "ann", 8);
  set_all_busy("a");
  run("b", "bob", 4);
  world.run_for(45s);
  ASSERT_TRUE(scale({.target = 0}, "b"));
  world.run_for(90s);
  ASSERT_TRUE(scale({.target = 4}, "b"));
  EXPECT_GT(time_until("b", 1, [](int) {}), 66s);
}

TEST_F(BudgetTest, ARestartKeepsTheDeadlinesOfThoseThatGiveWay) {
  serve_with_timeout("budget: {pods: 8}");
  run("a", "ann", 8);
  set_all_busy("a");
  run("b", "bob", 4);
  const auto before = controller("a").intent().leaving;
  ASSERT_THAT(before, SizeIs(4));
  serve_with_timeout("budget: {pods: 8}");
  world.run_for(10s);
  EXPECT_EQ(controller("a").intent().leaving, before);
}

TEST_F(BudgetTest, TheWorkersOfAUserWhoIsTakenOffAProfileLeaveEvenWithNoBudget) {
  serve_with_timeout("");
  run("a", "ann", 3);
  auto busy = cluster.pool("a").running();
  busy.pop_back();
  ASSERT_TRUE(scale({.busy = busy}, "a"));
  daemon->instance.configure(model_fleet(
      "profiles: {work: {users: [bob], max: 20, drainTimeout: 1m, worker: {image: work}}}"));
  world.run_for(55s);
  EXPECT_EQ(cluster.pool("a").running(), busy);
  EXPECT_THAT(controller("a").status().shortfall.at(0).message, HasSubstr("no longer admits"));
  world.run_for(10s);
  EXPECT_EQ(live("a"), 0);
}

TEST_F(BudgetTest, ANamespaceThatCannotBeListedHoldsUpTheOthersForHalfAMinute) {
  const std::string yaml = std::string(work_profile) +
                           "  far: {namespace: far, max: 9, worker: {image: work}}\n"
                           "budget: {pods: 8}\npools: {pool: {max: 9, worker: {image: work}}}";
  serve(yaml);
  ASSERT_TRUE(await<UserPool::Claim>([&](const auto& reply) {
    daemon->instance.fleet()->make_pool("unseen", {"far", "ann"}, {}, reply);
  }));
  ASSERT_TRUE(scale({.target = 8}, "unseen"));
  world.run_for(5s);

  cluster.unlistable = {"far"};
  serve(yaml);
  ASSERT_TRUE(scale({.target = 4}));
  run("b", "bob", 4);
  EXPECT_THAT(why_short("pool"), HasSubstr("in namespace far: configmaps is forbidden"));
  EXPECT_FALSE(daemon->instance.why_not_ready());
  world.run_for(25s);
  EXPECT_EQ(live("pool") + live("b"), 8);

  cluster.unlistable.clear();
  world.run_for(30s);
  EXPECT_EQ(live("pool") + live("b") + live("unseen"), 8);
}

}  // namespace
}  // namespace podpool::sim
