#pragma once

#include <gmock/gmock.h>

#include "pool/blocks/planner.hpp"
#include "pool/replicas/planner.hpp"
#include "pool/replicas/requests.hpp"

/// A pool's state and its plans, with no clock and no socket.
namespace podpool {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

class PlannerTest : public testing::Test {
 protected:
  /// Each pod is newer than the one before.
  Pod& pod(const std::string& name, Phase phase = Phase::running) {
    return pods.emplace_back(Pod{.name = name,
                                 .uid = name,
                                 .node = "node",
                                 .created = WallTime(1s * pods.size()),
                                 .template_hash = 1,
                                 .phase = phase,
                                 .ready = phase == Phase::running,
                                 .was_ready = phase == Phase::running});
  }

  void start(int target) {
    state.set_policy(policy, at.now);
    state.on_list_started(at.now);
    for (const Pod& each : pods) state.on_pod_listed(each, at);
    state.on_list_finished(at);
    intent.target = target;
    state.start(intent, at);
  }

  Plan plan() { return plan_replicas(state, coming_target.value_or(state.target()), at.now); }

  /// Carries out plans until none deletes anything.
  std::vector<std::string> victims() {
    std::vector<std::string> names;
    for (Plan next = plan(); !next.deletes.empty(); next = plan()) {
      for (const auto& [worker, reason, guarded] : next.deletes) {
        names.push_back(worker->pod.name);
        const auto ticket = state.on_delete_sent(*worker, reason, at.now);
        state.on_delete_reply(names.back(), worker->pod.uid, ticket, {}, at);
      }
    }
    return names;
  }

  void create(const std::string& name, const WriteResult& result) {
    state.on_create_reply({name}, state.on_create_sent({name}, at.now), result, at);
  }

  ScaleEffect scale(const ScaleRequest& request) {
    auto outcome = apply_scale(intent, request, state, at);
    state.adopt(intent, at);
    return *outcome;
  }

  void pass_time(Duration span) {
    at.now += span;
    at.wall += span;
    state.advance(at);
  }

  PoolPolicy policy{.max = 100, .template_hash = 1};
  std::deque<Pod> pods;
  ReplicasState state{policy};
  Intent intent;
  std::optional<int> coming_target;
  Moment at{Instant(1h), WallTime(1h)};
};

}  // namespace podpool
