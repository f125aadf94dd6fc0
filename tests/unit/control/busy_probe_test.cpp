#include <fmt/core.h>

#include "unit/control/group_fixture.hpp"

namespace podpool::sim {
namespace {

class BusyProbeTest : public GroupTest {
 protected:
  static std::string probed(const char* image = "work", const char* more = "") {
    return fmt::format(R"(
budget: {{pods: 100}}
x-pool: &pool {{max: 100, busyProbe: {{exec: [busy]}}, worker: {{image: {}}}, {}}}
pools: {{pool: *pool, other: {{max: 100, worker: {{image: work}}}}}}
profiles: {{work: *pool}})",
                       image, more);
  }

  void SetUp() override {
    GroupTest::SetUp();
    pool.run_in = [this](const std::string& pod) -> Result<int> {
      ++probes;
      if (hang) return Error{"it hangs"};
      return busy.contains(pod) ? 0 : 1;
    };
    cluster.on_delete_sent = [this](const SentWrite& write) -> ModelCluster::OnLanded {
      return [this, is_busy = busy.contains(write.pod)](bool applied, bool /*answered*/) {
        if (applied && is_busy) ++busy_deleted;
      };
    };
  }

  /// For a user's pool called `mine`.
  void serve_profile(const std::string& limits) {
    serve("profiles: {work: {max: 20, busyProbe: {exec: [busy]}, worker: {image: work}, " + limits +
          "}}");
    cluster.pool("mine").run_in = pool.run_in;
  }

  void expect_to_last_while_one_is_busy(int workers) {
    busy = {cluster.pool("mine").running().back()};
    probes = 0;
    world.run_for(10min);
    EXPECT_EQ(live("mine"), workers);
    EXPECT_LE(probes, 11 * workers);
    busy.clear();
    world.run_for(2min);
    EXPECT_EQ(daemon->instance.find("mine"), nullptr);
  }

  void make_busy(std::size_t count) {
    const auto running = pool.running();
    busy = {running.begin(), running.begin() + static_cast<std::ptrdiff_t>(count)};
  }

  bool only_the_busy_are_left() { return std::ranges::equal(pool.live(), busy); }

  std::set<std::string> busy;
  bool hang = false;
  int probes = 0;
  int busy_deleted = 0;
};

TEST_F(BusyProbeTest, AShrinkTakesTheIdleAndTheRestOnceTheyAre) {
  serve(probed());
  settle_at(30);
  EXPECT_EQ(probes, 0);
  make_busy(10);
  ASSERT_TRUE(scale({.target = 5}));
  world.run_for(5s);
  EXPECT_TRUE(only_the_busy_are_left());
  EXPECT_EQ(controller().status().counts.busy, 10);

  probes = 0;
  world.run_for(10min);
  EXPECT_LE(probes, 10 * (600 / 5 + 2));
  busy.clear();
  EXPECT_TRUE(runs(5, 10s));
  world.run_for(10s);
  probes = 0;
  world.run_for(1min);
  EXPECT_EQ(std::tuple(probes, busy_deleted, live("pool")), std::tuple(0, 0, 5));
}

TEST_F(BusyProbeTest, AWorkerThatWasIdleIsAskedAgainWhenItsTurnComes) {
  serve(probed());
  settle_at(1);
  ASSERT_TRUE(scale({.target = 0}));
  world.run_for(10ms);
  ASSERT_TRUE(scale({.target = 1}));
  world.run_for(1s);
  ASSERT_EQ(std::pair(probes, pool.deletes_received), std::pair(1, 0));
  make_busy(1);
  ASSERT_TRUE(scale({.target = 0}));
  world.run_for(1min);
  EXPECT_EQ(pool.deletes_received, 0);
}

TEST_F(BusyProbeTest, NoClearAnswerIsBusyAndFewAreAskedAtOnce) {
  serve(probed());
  settle_at(30);
  hang = true;
  ASSERT_TRUE(scale({.target = 0}));
  world.run_for(4s);
  EXPECT_THAT(probes, testing::AllOf(testing::Gt(0), testing::Le(BusyAnswers::max_in_flight)));
  world.run_for(5min);
  EXPECT_EQ(live("pool"), 30);
  EXPECT_THAT(controller().status().problem->message, HasSubstr("no clear answer: it hangs"));
  ASSERT_TRUE(scale({.retire = {pool.running().front()}, .goal = Goal{29, 29}}));
  world.run_for(10s);
  EXPECT_EQ(live("pool"), 29);
  EXPECT_FALSE(controller().status().problem);
}

TEST_F(BusyProbeTest, ARollPassesTheBusyAndOutlastsARestart) {
  serve(probed("old", "replaceOutdated: true"));
  settle_at(8);
  const auto old = pool.running();
  make_busy(2);
  for (int i = 0; i < 2; ++i) {
    serve(probed("new", "replaceOutdated: true"));
    world.run_for(5min);
    for (const std::string& pod : old) EXPECT_EQ(pool.pods().contains(pod), busy.contains(pod));
  }
  busy.clear();
  world.run_for(1min);
  for (const std::string& pod : old) EXPECT_FALSE(pool.pods().contains(pod));
  EXPECT_EQ(std::pair(live("pool"), busy_deleted), std::pair(8, 0));
}

TEST_F(BusyProbeTest, ABrokenTemplateCostsABusyPoolOneSurge) {
  const auto full = [](const std::string& image) {
    return "pools: {pool: {max: 8, maxSurge: 1, drainTimeout: 1m, replaceOutdated: true, "
           "busyProbe: {exec: [busy]}, worker: {image: " +
           image + "}}}";
  };
  serve(full("old"));
  settle_at(8);
  make_busy(8);
  pool.kubelet.starts_pods = false;
  daemon->instance.configure(model_fleet(full("broken")));
  world.run_for(30min);
  EXPECT_THAT(pool.running(), SizeIs(7));
}

TEST_F(BusyProbeTest, OneTooManyInALargeBusyPoolCausesFewProbes) {
  serve("pools: {pool: {max: 1000, busyProbe: {exec: [busy]}, worker: {image: work}}}");
  settle_at(1000);
  make_busy(1000);
  ASSERT_TRUE(scale({.target = 999}));
  world.run_for(2min);
  probes = 0;
  world.run_for(100s);
  EXPECT_LE(probes, 100 * 25);
  busy.erase(busy.begin());
  EXPECT_TRUE(runs(999, 1min));
}

TEST_F(BusyProbeTest, APodThatStillLooksPendingIsKeptOnlyIfItSaysBusy) {
  serve(probed());
  pool.kubelet.starts_pods = false;
  ASSERT_TRUE(scale({.target = 2}));
  world.run_for(1s);
  for (const std::string& name : pool.live()) pool.edit(name, [](Pod& pod) { pod.node = "node"; });
  const std::string working = pool.live().at(0);
  pool.run_in = [&](const std::string& pod) -> Result<int> {
    if (pod == working) return 0;
    return Error{"container not found"};
  };
  world.run_for(1s);
  ASSERT_TRUE(scale({.target = 0}));
  world.run_for(1min);
  EXPECT_THAT(pool.live(), ElementsAre(working));
}

TEST_F(BusyProbeTest, AWorkerThatHangsInItsStartTimesOutAllTheSame) {
  serve(probed("work", "startupTimeout: 1m"));
  hang = true;
  pool.kubelet.starts_pods = false;
  ASSERT_TRUE(scale({.target = 1}));
  world.run_for(1s);
  const std::string name = pool.live().at(0);
  pool.edit(name, [](Pod& pod) { pod.phase = Phase::running; });
  world.run_for(2min);
  EXPECT_EQ(controller().state().failures().at(0).name, name);
}

TEST_F(BusyProbeTest, AUsersPoolEndsForLackOfWorkOnlyOnceEveryWorkerSaysSo) {
  for (const std::string limit : {"idleTimeout: 1m, expireAfter: 1d", "expireAfter: 1m"}) {
    SCOPED_TRACE(limit);
    serve_profile(limit);
    run("mine", "ann", 20);
    expect_to_last_while_one_is_busy(20);
  }
}

TEST_F(BusyProbeTest, AUsersPoolIsAskedBeforeItEndsWhateverItsProgramLastSaid) {
  for (const bool working : {true, false}) {
    SCOPED_TRACE(working);
    serve_profile(working ? "expireAfter: 1m" : "idleTimeout: 1m, expireAfter: 1d");
    run("mine", "ann", 2);
    ASSERT_TRUE(scale({.working = working}, "mine"));
    expect_to_last_while_one_is_busy(2);
  }
}

TEST_F(BusyProbeTest, AnswersFromBeforeAPoolWasRenewedDoNotLetItExpire) {
  serve_profile("expireAfter: 1m");
  run("mine", "ann", 20);
  ASSERT_TRUE(world.run_until([&] { return probes > 0; }, 2min));
  daemon->instance.fleet()->user_pool("mine")->renew();
  world.run_for(30s);
  busy = {cluster.pool("mine").running().back()};
  world.run_for(5min);
  EXPECT_EQ(live("mine"), 20);
}

TEST_F(BusyProbeTest, AnEvictedWorkerKeepsItsHookWhileItIsBusy) {
  serve(probed("work", "drainTimeout: 10m"));
  settle_at(2);
  const auto evicted = pool.running();
  make_busy(1);
  for (const std::string& pod : evicted) pool.delete_gracefully(pod);
  world.run_for(20s);
  EXPECT_THAT(pool.released, ElementsAre(evicted[1]));
  busy.clear();
  world.run_for(6s);
  EXPECT_THAT(pool.released, SizeIs(2));
}

TEST_F(BusyProbeTest, TheBudgetTakesTheIdleFirstAndTheBusyAtTheirDeadline) {
  serve(probed("work", "drainTimeout: 10m"));
  settle_at(100);
  make_busy(60);
  ASSERT_TRUE(scale({.target = 100}, "other"));
  world.run_for(5min);
  EXPECT_TRUE(only_the_busy_are_left());
  EXPECT_EQ(live("other"), 40);
  world.run_for(10min);
  EXPECT_EQ(std::tuple(live("pool"), live("other"), busy_deleted), std::tuple(50, 50, 10));
}

TEST_F(BusyProbeTest, AReloadWithoutItAndADeleteSpareNobody) {
  serve(probed());
  settle_at(2);
  make_busy(2);
  cluster.pool("mine").run_in = [](const std::string& /*pod*/) -> Result<int> { return 0; };
  run("mine", "ann", 2);
  ASSERT_TRUE(scale({.target = 0}, "mine"));
  ASSERT_TRUE(scale({.target = 0}));
  world.run_for(10s);
  daemon->instance.fleet()->user_pool("mine")->end(EndReason::deleted, [](const auto& /*no*/) {});
  world.run_for(10s);
  EXPECT_EQ(std::pair(live("pool"), live("mine")), std::pair(2, 0));
  daemon->instance.configure(model_fleet("pools: {pool: {max: 9, worker: {image: work}}}"));
  EXPECT_TRUE(runs(0, 10s));
}

TEST_F(BusyProbeTest, NoBusyWorkerGoesWhateverTheTargetDoes) {
  serve(probed("work", "maxLifetime: 2m"));
  cluster.faults = {.throttled = 5, .lost_reply = 5, .watch_lag = 300ms};
  // A task begins only on a worker that was not just asked, as the manual warns.
  std::map<std::string, Instant> asked_at;
  pool.run_in = [&, ask = pool.run_in](const std::string& pod) {
    asked_at[pod] = world.now();
    return ask(pod);
  };
  for (int step = 0; step < 600; ++step) {
    for (const std::string& pod : pool.running()) {
      if (world.percent(10)) busy.erase(pod);
      if (world.percent(10) && world.now() > asked_at[pod] + 6s) busy.insert(pod);
    }
    if (world.percent(20)) static_cast<void>(scale({.target = world.below(20)}));
    world.run_for(1s);
  }
  EXPECT_GT(pool.deletes_received, 100);
  EXPECT_EQ(busy_deleted, 0);
}

}  // namespace
}  // namespace podpool::sim
