#include "pool/replicas/drain.hpp"

#include <fmt/core.h>

#include "pool/replicas/naming.hpp"

namespace podpool {
namespace {

// They are stored, and a ConfigMap is small.
constexpr int max_queued = 1000;

}  // namespace

Result<DrainEffect, Refusal> apply_drain(Intent& intent, const DrainRequest& request,
                                         const ReplicasState& state, Instant now) {
  DrainEffect effect;
  Roster::Queue chosen;
  for (const std::string& name : request.workers) {
    auto meant = workers_named(state.roster(), name, now);
    std::erase_if(meant, [](const Worker* worker) { return worker->is_gone(); });
    if (meant.size() == 1) chosen.insert(meant.front());
    if (meant.size() != 1) (meant.empty() ? effect.unknown : effect.ambiguous).push_back(name);
  }
  for (const Worker* worker :
       request.node.empty() ? std::vector<const Worker*>() : state.roster().all()) {
    if (worker->occupies() && worker->pod.node == request.node) chosen.insert(worker);
  }

  auto leaving = intent.leaving;
  for (const Worker* worker : chosen) {
    effect.draining.push_back(worker->pod.name);
    if (!worker->occupies()) continue;
    // One that is on its way already keeps its place, but can no longer be recalled.
    Leave& leave =
        leaving.try_emplace(worker->pod.name, StoredLeave{worker->pod.uid}).first->second.leave;
    if (leave.phase == LeavePhase::awaiting || leave.reason == LeaveReason::budget) {
      leave.reason = LeaveReason::requested;
    }
  }
  if (leaving.size() > intent.leaving.size() && std::ssize(leaving) > max_queued) {
    return Refusal{
        Refusal::Kind::full,
        fmt::format("workers: at most {} can wait to be drained; name the rest once those are gone",
                    max_queued)};
  }
  effect.changed = std::exchange(intent.leaving, leaving) != leaving;
  return effect;
}

}  // namespace podpool
