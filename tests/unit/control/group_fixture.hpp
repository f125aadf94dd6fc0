#pragma once

#include "unit/control/controller_fixture.hpp"

namespace podpool::sim {

/// Users and their pools, on a daemon that is configured by text.
class GroupTest : public ControllerTest {
 protected:
  static constexpr const char* work_profile = R"(
profiles:
  work:
    max: 20
    parameters: {cpu: {type: integer, default: 1, max: 8}}
    worker: {image: work, cpu: "{{cpu}}"}
)";

  void serve(const std::string& yaml) {
    daemon.reset();
    daemon.emplace(cluster, model_fleet(yaml));
    daemon->instance.lead_alone();
    world.run_for(1s);
  }

  Result<UserPool::Claim, Refusal> make(const std::string& name, const std::string& user,
                                        ParameterValues values = {}) {
    return await<UserPool::Claim>([&](const auto& reply) {
      daemon->instance.fleet()->make_pool(name, {"work", user, values}, {}, reply);
    });
  }

  /// Makes a pool, and gives it time to get its pods.
  void run(const char* name, const std::string& user, int target, ParameterValues values = {}) {
    ASSERT_TRUE(make(name, user, std::move(values)));
    ASSERT_TRUE(scale({.target = target}, name));
    world.run_for(10s);
  }

  void set_all_busy(const char* name) {
    ASSERT_TRUE(scale({.busy = cluster.pool(name).running()}, name));
  }

  int live(const char* name) { return static_cast<int>(cluster.pool(name).live().size()); }
};

}  // namespace podpool::sim
