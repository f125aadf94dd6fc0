#include "pool/blocks/yielding.hpp"

#include <algorithm>

namespace podpool {

bool can_yield(const Block& block, const PoolState& state) {
  const Worker* worker = state.roster().find(block.pod);
  if (block.command.empty() || worker == nullptr || !worker->is_pending() || worker->has_run())
    return false;
  // On a node, only a fault shows that its container is not starting at this very moment.
  return worker->pod.node.empty() || is_fault(state.why_waiting(*worker).reason);
}

int fixed_pod_count(const Intent& intent, const PoolState& state) {
  const auto is_free = [&](const auto& entry) { return can_yield(entry.second, state); };
  return state.roster().counts().occupying -
         static_cast<int>(std::ranges::count_if(intent.blocks, is_free));
}

std::vector<std::string> blocks_to_yield(const Intent& intent, const PoolState& state) {
  auto count = std::ssize(state.allowance().places_owed);
  if (count == 0) return {};
  std::vector<std::pair<WallTime, std::string>> candidates;
  for (const auto& [id, block] : intent.blocks) {
    if (!can_yield(block, state)) continue;
    if (block.launch == Block::Launch::yielding) {
      --count;
    } else {
      candidates.emplace_back(block.since, id);
    }
  }
  std::ranges::sort(candidates, std::greater());
  std::vector<std::string> ids;
  for (auto& candidate : candidates) {
    if (count-- > 0) ids.push_back(std::move(candidate.second));
  }
  return ids;
}

YieldOutcome outcome_of_yield(const Worker* worker) {
  using enum YieldOutcome;
  if (worker == nullptr) return yielded;
  const Pod& pod = worker->pod;
  // The kubelet gives this reason, and an exit code, to a container that it never made.
  const bool has_exited = pod.exit_code && pod.reason != "ContainerStatusUnknown";
  if (worker->has_run() || pod.phase == Phase::running || has_exited) return started;
  return worker->takes_room() ? under_way : yielded;
}

}  // namespace podpool
