#include <fmt/core.h>

#include "unit/control/controller_fixture.hpp"

namespace podpool::sim {
namespace {

class SharedFeedTest : public ControllerTest {
 protected:
  /// Runs `pool`, and this many others.
  void configure(int others) {
    std::vector specs{model_spec("pool", policy)};
    for (int i = 0; i < others; ++i) specs.push_back(model_spec(fmt::format("p{}", i), policy));
    daemon->instance.configure({std::move(specs)});
  }

  void give_pods_to(int others) {
    for (int i = 0; i < others; ++i) cluster.pool(fmt::format("p{}", i)).add({.name = "old"});
    world.run_for(1s);
  }

  std::size_t feeds() { return daemon->backend.feeds.size(); }
};

TEST_F(SharedFeedTest, PoolsWithNoPodsJoinWithoutAList) {
  start();
  cluster.faults.outage_until = never;
  configure(100);
  world.run_for(1ms);
  EXPECT_EQ(feeds(), 1);
  EXPECT_TRUE(controller("p99").state().view_is_whole());
}

TEST_F(SharedFeedTest, ALatecomerFindsItsPodsWhileTheOthersGoOn) {
  start();
  settle_at(30);
  give_pods_to(1);
  configure(1);
  EXPECT_FALSE(world.run_until([&] { return !controller().state().view_is_whole(); }, 1s));
  EXPECT_EQ(controller("p0").status().counts.pending, 1);
}

TEST_F(SharedFeedTest, ManyLatecomersShareOneNewList) {
  start();
  give_pods_to(50);
  configure(5);
  world.run_for(1s);
  configure(50);
  world.run_for(1s);
  EXPECT_EQ(feeds(), 1);
  for (const char* name : {"p0", "p49"}) EXPECT_EQ(controller(name).status().counts.pending, 1);
}

TEST_F(SharedFeedTest, APoolThatComesBackDoesNotTrustALaggingWatch) {
  start();
  configure(1);
  world.run_for(1s);
  daemon->backend.feeds.front()->stall(1min);
  ASSERT_TRUE(scale({.target = 3}, "p0"));
  world.run_for(1s);
  configure(0);
  configure(1);
  world.run_for(10s);
  EXPECT_EQ(cluster.pool("p0").creates_received, 3);
}

TEST_F(SharedFeedTest, ARelabelledPodLeavesOnePoolAndJoinsTheOther) {
  start();
  settle_at(1);
  const std::string name = pool.running().front();
  pool.edit(name, [](Pod& pod) { pod.pool = "other"; });
  const auto arrived = [&] { return controller("other").state().roster().find(name) != nullptr; };
  ASSERT_TRUE(world.run_until(arrived, 1s));
  EXPECT_TRUE(controller().state().roster().find(name)->is_gone());
}

}  // namespace
}  // namespace podpool::sim
