#include "pool/blocks/planner.hpp"

#include <fmt/core.h>

#include "pool/blocks/records.hpp"
#include "pool/blocks/yielding.hpp"

namespace podpool {

Plan plan_blocks(const PoolState& state, const Intent& intent, Instant now) {
  if (!state.view_is_whole()) return {};
  PlanBuilder plan(state, now);
  for (const auto& [id, block] : intent.blocks) {
    const Worker* worker = state.roster().find(block.pod);
    if (worker == nullptr) continue;
    // A finished pod is the only evidence of its result until the record has it.
    if (!block.finished() && worker->pod.finished()) plan.spare(*worker);
    if (block.finished() && worker->stays()) plan.remove(*worker, DeleteReason::cancelled);
    if (block.launch == Block::Launch::yielding && worker->stays() && can_yield(block, state)) {
      plan.remove(*worker, DeleteReason::left);
    }
  }
  plan.clear_away();

  int places = std::min(state.policy().max - state.committed(), plan.start_room());
  for (const auto* entry : unlaunched_blocks(intent, state)) {
    const auto& [id, block] = *entry;
    const bool is_new = !state.launches().contains(block.pod);
    const bool wanted = is_new ? places-- > 0 : state.launches().uncertain().contains(block.pod);
    if (wanted) plan.create({block.pod, id});
  }
  return std::move(plan).finish();
}

bool block_still_wanted(const PoolState& state, const Intent& intent, const Plan::Create& create) {
  const auto block = intent.blocks.find(create.block_id);
  return is_still_unmade(state, create.name) && block != intent.blocks.end() &&
         !block->second.finished();
}

Trouble obstacle_to_blocks(const PoolState& state, const Health& health) {
  const int max = state.policy().max;
  if (!health.hold && state.committed() >= max && state.launches().size() == 0) {
    return {Reason::paced, fmt::format("the pool is at its max of {} pods", max)};
  }
  return obstacle_to_growth(state, max, health);
}

}  // namespace podpool
