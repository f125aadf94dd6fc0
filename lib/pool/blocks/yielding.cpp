#include "pool/blocks/yielding.hpp"

#include <algorithm>

namespace podpool {

bool can_yield(const Block& block, const PoolState& state) {
  const Worker* worker = state.roster().find(block.pod);
  if (block.command.empty() || worker == nullptr || !worker->is_pending() || worker->has_run() ||
      worker->pod.has_started)
    return false;
  // On a node, only a fault shows that its container is not starting at this very moment.
  const bool is_own_cause =
      !worker->pod.waits_unexplained() || state.cause_lookup().subject() == block.pod;
  return worker->pod.node.empty() || (is_own_cause && is_fault(state.why_waiting(*worker).reason));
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
  // A kubelet that is cut off may yet start it.
  const bool is_unconfirmed =
      worker->stuck_terminating && !worker->pod.node.empty() && !worker->pod.finished();
  if (worker->has_run() || worker->pod.has_started || is_unconfirmed) return started;
  return worker->takes_room() ? under_way : yielded;
}

}  // namespace podpool
