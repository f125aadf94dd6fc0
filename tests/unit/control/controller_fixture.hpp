#pragma once

#include <gmock/gmock.h>

#include "base/log.hpp"
#include "sim/model_backend.hpp"

/// The real controllers on the model cluster, in simulated time.
namespace podpool::sim {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class ControllerTest : public testing::Test {
 protected:
  void SetUp() override { log::set_level(log::Level::off); }

  void start() {
    daemon.reset();
    daemon.emplace(cluster,
                   FleetSpec{{model_spec("pool", policy), model_spec("other", {.max = 10})}});
    daemon->instance.lead_alone();
    world.run_for(1s);
  }

  PoolController& controller(const char* name = "pool") { return *daemon->instance.find(name); }
  BlocksController& blocks() { return *daemon->find<BlocksController>("pool"); }

  template <class T>
  Result<T, Refusal> await(const std::function<void(OnAnswer<T>)>& send) {
    std::optional<Result<T, Refusal>> answer;
    send([&](auto outcome) { answer = std::move(outcome); });
    EXPECT_TRUE(world.run_until([&] { return answer.has_value(); }, 1min));
    return answer.value();
  }

  Result<ScaleEffect, Refusal> scale(const ScaleRequest& request, const char* name = "pool") {
    return await<ScaleEffect>(
        [&](const auto& reply) { daemon->find<ReplicasController>(name)->scale(request, reply); });
  }

  Result<BlockView, Refusal> submit(const std::string& id, const std::string& command = "work") {
    return await<BlockView>(
        [&](const auto& reply) { blocks().submit_block(id, command, {}, reply); });
  }

  bool runs(int count, Duration within) {
    return world.run_until([&] { return std::ssize(pool.running()) == count; }, within);
  }

  void settle_at(int count) {
    ASSERT_TRUE(scale({.target = count}));
    world.run_for(1min);
    ASSERT_THAT(pool.running(), SizeIs(count));
  }

  Shortfall only_shortfall() {
    const auto shortfall = controller().status().shortfall;
    EXPECT_THAT(shortfall, SizeIs(1));
    return shortfall.at(0);
  }

  /// The longest wait for a create, over some minutes.
  Duration longest_pause_between_creates() {
    Duration longest{};
    for (int i = 0; i < 15; ++i) {
      const Instant since = world.now();
      world.run_until([&, seen = pool.creates_received] { return pool.creates_received > seen; },
                      1h);
      longest = std::max(longest, world.now() - since);
    }
    return longest;
  }

  World world{1};
  ModelCluster cluster{world};
  ModelPool& pool = cluster.pool("pool");
  PoolPolicy policy{.max = 1000};
  std::optional<ModelDaemon> daemon;
};

}  // namespace podpool::sim
