#include "pool/replicas/planner.hpp"

#include <algorithm>

#include "pool/replicas/variant_choice.hpp"

namespace podpool {
namespace {

const Worker* staying_probe(const ReplicasState& state) {
  const Worker* probe = state.probe() == nullptr ? nullptr : state.roster().find(*state.probe());
  return probe != nullptr && probe->stays() ? probe : nullptr;
}

/// Pods that cannot start make way, as far as other variants can take their places.
void fall_back(PlanBuilder& plan, const ReplicasState& state, Instant now) {
  // Those that have made way already have first call on that room.
  int moved = std::max(0, state.target() - state.counted()) + state.deletes().in_flight();
  for (const Worker* worker : state.replicas().stuck()) {
    if (worker != staying_probe(state) && moved >= state.spare_elsewhere(worker->rank, now))
      continue;
    if (!plan.remove(*worker, DeleteReason::fallback)) return;
    ++moved;
  }
}

void shrink(PlanBuilder& plan, const ReplicasState& state, int target) {
  using enum Plan::Precondition;
  // A pod that looks pending may run by now, and a busy list may name it by an IP not yet shown.
  const bool may_be_spared = state.any_busy_list() || state.running_floor() > state.target();
  const Worker* probe = staying_probe(state);
  // An idle worker goes in place of a busy one that is giving way, which is then recalled.
  const int recallable = state.replicas().counts().recallable;
  for (const Worker* worker : state.roster().expendable()) {
    if (worker == probe) continue;
    const bool running = worker->pod.phase == Phase::running;
    const int floor = running ? std::max(target, state.running_floor()) : target;
    if (plan.staying() + recallable <= floor + (probe == nullptr ? 0 : 1)) return;
    if (!plan.remove(*worker, DeleteReason::shrink, !running && may_be_spared ? unchanged : none))
      return;
  }
}

void grow(PlanBuilder& plan, const ReplicasState& state, int target, Instant now) {
  const int places = state.capacity() - state.committed();
  int missing = std::min(target - state.counted(), places);
  if (missing < 0) return;
  for (const std::string& name : state.launches().uncertain()) {
    if (!plan.create({.name = name, .variant = state.launches().variant_of(name)})) return;
  }
  VariantChoice choice(state, now);
  if (missing == 0 && places > 0 && plan.start_room() > 0) {
    if (const auto variant = choice.to_probe())
      plan.create({.variant = *variant, .purpose = Creation::Purpose::probe});
  }
  for (missing = std::min(missing, plan.start_room()); missing > 0; --missing) {
    const auto variant = choice.next();
    if (!variant || !plan.create({.variant = *variant})) return;
  }
}

}  // namespace

Plan plan_replicas(const ReplicasState& state, int coming_target, Instant now) {
  if (!state.view_is_whole()) return {};
  PlanBuilder plan(state, now);
  plan.clear_away();
  fall_back(plan, state, now);
  const int coming = state.within_share(state.clamp(coming_target));
  shrink(plan, state, std::max(state.target(), coming));
  grow(plan, state, std::min(state.target(), coming), now);
  for (const VariantRoom& room : state.rooms()) plan.wake_at(room.retry_at());
  return std::move(plan).finish();
}

bool create_still_wanted(const ReplicasState& state, const Plan::Create& create) {
  return is_still_unmade(state, create.name) && state.counted() <= state.target() &&
         state.committed() <= state.capacity();
}

bool delete_still_wanted(const ReplicasState& state, const Worker& worker) {
  const bool is_shrink =
      worker.delete_reason == DeleteReason::shrink && worker.pod.live() && !worker.is_retired();
  const int left = state.roster().counts().staying + state.replicas().counts().recallable;
  return may_still_delete(worker) && (!is_shrink || left >= state.target());
}

}  // namespace podpool
