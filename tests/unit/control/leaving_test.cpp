#include "unit/control/controller_fixture.hpp"

namespace podpool::sim {
namespace {

using testing::Contains;
using testing::Not;

class LeavingTest : public ControllerTest {
 protected:
  void drain(const std::vector<std::string>& names) {
    const auto send = [&](const auto& reply) {
      daemon->find<ReplicasController>("pool")->drain({names}, reply);
    };
    ASSERT_TRUE(await<DrainEffect>(send));
  }

  void change_template() {
    policy.template_hash = 2;
    daemon->instance.configure({{model_spec("pool", policy)}});
  }

  int outdated() {
    const auto is_old = [&](const std::string& name) {
      return pool.pods().at(name).template_hash == 1;
    };
    return static_cast<int>(std::ranges::count_if(pool.running(), is_old));
  }

  /// The fewest pods that run, and the most that are live, over this time.
  std::pair<std::size_t, std::size_t> extremes(Duration span) {
    std::pair seen(pool.running().size(), pool.live().size());
    const auto look = [&] {
      seen = {std::min(seen.first, pool.running().size()),
              std::max(seen.second, pool.live().size())};
      return false;
    };
    world.run_until(look, span);
    return seen;
  }

  const Roster& roster() { return controller().state().roster(); }
};

TEST_F(LeavingTest, ARollKeepsTheTargetAtWorkAndStaysWithinTheSurge) {
  policy.replace_outdated = true;
  start();
  settle_at(8);
  change_template();
  EXPECT_THAT(extremes(2min), testing::Pair(8, 10));
  EXPECT_EQ(outdated(), 0);
  EXPECT_EQ(pool.creates_received, 16);
  EXPECT_EQ(controller().status().target, 8);
}

TEST_F(LeavingTest, ARollAfterARestartReplacesTheIdleWorkersWhileOneStaysBusy) {
  for (const int max : {4, 5, 100}) {
    for (std::size_t busy = 0; busy < 4; ++busy) {
      SCOPED_TRACE(testing::Message() << max << " " << busy);
      daemon.reset();
      for (const auto& entry : std::map(pool.pods())) pool.vanish(entry.first);
      policy = {.max = max, .replace_outdated = true};
      start();
      settle_at(4);
      const std::vector kept{pool.running().at(busy)};
      ASSERT_TRUE(scale({.busy = kept}));
      policy.template_hash = 2;
      start();
      ASSERT_TRUE(scale({.busy = kept}));
      EXPECT_GE(extremes(3min).first, 3);
      EXPECT_EQ(outdated(), 1);
      EXPECT_THAT(pool.running(), Contains(kept.front()));
    }
  }
}

TEST_F(LeavingTest, ADrainOfIdleWorkersDoesNotWaitBehindABusyOne) {
  start();
  settle_at(4);
  const auto before = pool.running();
  ASSERT_TRUE(scale({.busy = std::vector{before.front()}}));
  drain({before.front()});
  drain(before);
  world.run_for(2min);
  for (const auto& name : before) EXPECT_EQ(pool.pods().contains(name), name == before.front());
}

TEST_F(LeavingTest, AtMaxALeaverGoesFirst) {
  policy = {.max = 8, .replace_outdated = true};
  start();
  settle_at(8);
  change_template();
  EXPECT_THAT(extremes(2min), testing::Pair(6, 8));
  EXPECT_EQ(outdated(), 0);
}

TEST_F(LeavingTest, ABrokenTemplateStopsTheRollAndItsRevertUndoesIt) {
  policy.replace_outdated = true;
  policy.drain_timeout = 10s;
  start();
  settle_at(8);
  const auto old = pool.running();
  pool.kubelet.exits_after = 3s;
  change_template();
  world.run_for(20min);
  EXPECT_EQ(outdated(), 8);
  const auto is_between_tries = [&] {
    return pool.live().size() == 8 && roster().counts().running == 6;
  };
  EXPECT_TRUE(world.run_until(is_between_tries, 1min));
  EXPECT_THAT(only_shortfall(), testing::FieldsAre(Reason::workers_failing, 2, HasSubstr("Error")));

  policy.template_hash = 1;
  daemon->instance.configure({{model_spec("pool", policy)}});
  world.run_for(1min);
  EXPECT_EQ(pool.live(), old);
  EXPECT_THAT(roster().leaving(), IsEmpty());
}

TEST_F(LeavingTest, AtMaxABrokenTemplateCostsNoMoreThanTheSurge) {
  policy = {.max = 8, .drain_timeout = 10s, .replace_outdated = true};
  start();
  settle_at(8);
  pool.kubelet.exits_after = 3s;
  change_template();
  world.run_for(20min);
  EXPECT_EQ(outdated(), 6);
}

TEST_F(LeavingTest, AGoodTemplateTakesOverFromOneThatNeverGotReady) {
  policy.replace_outdated = true;
  start();
  settle_at(4);
  pool.kubelet.starts_pods = false;
  change_template();
  world.run_for(1min);
  for (const std::string& name : pool.live())
    pool.edit(name, [](Pod& pod) { pod.phase = Phase::running; });
  pool.kubelet.starts_pods = true;
  policy.template_hash = 3;
  daemon->instance.configure({{model_spec("pool", policy)}});
  world.run_for(2min);
  for (const auto& [name, pod] : pool.pods()) EXPECT_EQ(pod.template_hash, 3);
}

TEST_F(LeavingTest, ASlowDrainKeepsNoLostWorkerAndEndsWithItsOwnNode) {
  start();
  settle_at(2);
  const auto pods = pool.running();
  ASSERT_TRUE(scale({.busy = pods}));
  drain({pods[0]});
  world.run_for(1min);
  for (const std::string& name : {pods[1], pods[0]}) {
    pool.set_node_lost(name, true);
    world.run_for(2min);
    EXPECT_THAT(pool.live(), Not(Contains(name)));
  }
}

TEST_F(LeavingTest, WithoutADrainTimeoutABusyLeaverWaitsUntilItIsFree) {
  start();
  settle_at(2);
  const std::string leaver = pool.running().front();
  ASSERT_TRUE(scale({.busy = {{leaver}}}));
  drain({leaver});
  world.run_for(1h);
  EXPECT_THAT(pool.running(), testing::AllOf(SizeIs(3), Contains(leaver)));
  EXPECT_EQ(controller().status().counts.running, 2);
  ASSERT_TRUE(scale({.busy = std::vector<std::string>()}));
  EXPECT_TRUE(runs(2, 1s));
  EXPECT_EQ(controller().status().target, 2);
}

TEST_F(LeavingTest, ADeadlineOutlastsARestart) {
  policy.drain_timeout = 5min;
  start();
  settle_at(1);
  const std::string leaver = pool.running().front();
  ASSERT_TRUE(scale({.busy = {{leaver}}}));
  drain({leaver});
  world.run_for(4min);
  start();
  EXPECT_FALSE(runs(1, 1min));
  EXPECT_TRUE(runs(1, 20s));
  EXPECT_THAT(pool.running(), Not(Contains(leaver)));
}

TEST_F(LeavingTest, NamingALeaverLowersTheTargetUnlessOneIsGiven) {
  policy.max_surge.workers = 2;
  start();
  settle_at(4);
  const auto pods = pool.running();
  drain({pods[0], pods[1]});
  world.run_for(2s);
  ASSERT_TRUE(scale({.target = 4, .retire = {pods[0]}}));
  ASSERT_TRUE(scale({.retire = {pods[0], pods[1]}}));
  EXPECT_EQ(controller().status().target, 3);
}

TEST_F(LeavingTest, AnEvictedWorkerIsHeldWhileItIsBusyAlsoAcrossARestart) {
  policy.drain_timeout = 5min;
  start();
  settle_at(2);
  const auto pods = pool.running();
  ASSERT_TRUE(scale({.busy = {{pods[0]}}}));
  for (const std::string& name : pods) pool.delete_gracefully(name);
  EXPECT_TRUE(runs(2, 2s));
  start();
  world.run_for(4min);
  EXPECT_THAT(pool.released, ElementsAre(pods[1]));
  EXPECT_EQ(controller().status().leaving.at(0).leave.reason, LeaveReason::evicted);
  world.run_for(1min);
  EXPECT_THAT(pool.released, ElementsAre(pods[1], pods[0]));
}

TEST_F(LeavingTest, BusyWorkersAreHeldThoughTheyWereEvictedBeforeTheyWereSeenToRun) {
  policy.drain_timeout = 5min;
  start();
  settle_at(2);
  const auto names = pool.running();
  for (const auto& name : names) {
    pool.edit(name, [](Pod& pod) {
      pod.phase = Phase::pending;
      pod.ready = pod.was_ready = false;
    });
  }
  start();
  ASSERT_TRUE(scale({.busy = std::vector<std::string>{names[0], "*"}}));
  pool.kubelet.stop_time = 10min;
  for (const auto& name : names) pool.delete_gracefully(name);
  world.run_for(1s);
  for (const auto& name : names) pool.edit(name, [](Pod& pod) { pod.phase = Phase::running; });
  world.run_for(1min);
  EXPECT_THAT(pool.released, IsEmpty());
  ASSERT_TRUE(scale({.busy = std::vector<std::string>()}));
  world.run_for(1s);
  EXPECT_THAT(pool.released, testing::UnorderedElementsAreArray(names));
}

TEST_F(LeavingTest, AWorkerOnALostNodeIsExplainedAtOnceAndReplacedAfterAMinute) {
  start();
  settle_at(2);
  const auto pods = pool.running();
  ASSERT_TRUE(scale({.busy = pods}));
  pool.set_node_lost(pods[0], true);
  pool.edit(pods[1], [](Pod& pod) { pod.ready = false; });
  world.run_for(1s);
  EXPECT_THAT(only_shortfall(), testing::FieldsAre(Reason::not_ready, 1, HasSubstr("node")));
  world.run_for(58s);
  EXPECT_EQ(pool.creates_received, 2);
  world.run_for(2s);
  EXPECT_EQ(pool.creates_received, 3);
  world.run_for(1h);
  EXPECT_THAT(pool.running(), testing::AllOf(SizeIs(2), Contains(pods[1]), Not(Contains(pods[0]))));
}

TEST_F(LeavingTest, WhenEveryNodeLooksLostNoMoreThanTheSurgeIsTouched) {
  for (const int max : {8, 100}) {
    policy.max = max;
    pool.kubelet.starts_pods = true;
    start();
    settle_at(8);
    const int deletes = pool.deletes_received;
    pool.kubelet.starts_pods = false;
    for (const std::string& name : pool.running()) pool.set_node_lost(name, true);
    world.run_for(1h);
    EXPECT_EQ(pool.live().size() - pool.running().size(), 2);
    EXPECT_EQ(pool.deletes_received - deletes, max == 8 ? 2 : 0);
    for (const std::string& name : pool.running()) pool.set_node_lost(name, false);
    settle_at(0);
  }
}

TEST_F(LeavingTest, AnUnreadyWorkerLeavesOnlyWithATimeout) {
  policy.unready_timeout = 3min;
  start();
  settle_at(1);
  const std::string name = pool.running().front();
  pool.edit(name, [&](Pod& pod) {
    pod.ready = false;
    pod.unready_since = world.wall_time();
  });
  world.run_for(179s);
  EXPECT_THAT(pool.live(), ElementsAre(name));
  world.run_for(20s);
  EXPECT_THAT(pool.live(), ElementsAre(testing::Ne(name)));
}

TEST_F(LeavingTest, WorkersThatCameTogetherDoNotAgeTogether) {
  policy.max_lifetime = 10h;
  policy.max_surge.percent = 100;
  start();
  settle_at(20);
  EXPECT_THAT(extremes(8h + 58min), testing::Pair(20, 20));
  EXPECT_THAT(extremes(62min), testing::Pair(20, testing::Le(23)));
  EXPECT_EQ(pool.creates_received, 40);
}

}  // namespace
}  // namespace podpool::sim
