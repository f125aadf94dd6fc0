#include "pool/plan.hpp"

#include <algorithm>

namespace podpool {

PlanBuilder::PlanBuilder(const PoolState& state, Instant now)
    : state_(state),
      roster_(state.roster()),
      now_(now),
      delete_room_(state.deletes().room(now)),
      create_room_(state.creates().room(now)),
      staying_(roster_.counts().staying) {
  if (state.crash_loop().tripped()) {
    create_room_ = std::min(create_room_, now >= state.crash_loop().next_probe() ? 1 : 0);
  }
}

int PlanBuilder::start_room() const {
  const auto cap = state_.policy().max_starting;
  const int allowed = state_.allowance().new_pods;
  if (!cap) return allowed;
  return std::min(allowed, *cap - roster_.counts().starting - state_.launches().size());
}

void PlanBuilder::clear_away() {
  purge();
  release();
  time_out_starts();
}

void PlanBuilder::purge() {
  for (const Worker* worker : roster_.to_purge()) {
    DeleteReason reason = DeleteReason::outdated;
    if (worker->is_leaving()) reason = DeleteReason::left;
    if (worker->pod.phase == Phase::succeeded) reason = DeleteReason::succeeded;
    if (worker->is_retired()) reason = DeleteReason::retired;
    if (!remove(*worker, reason)) return;
  }
  auto excess = std::ssize(roster_.failed()) - state_.policy().keep_failed;
  for (const Worker* worker : roster_.failed()) {
    if (excess-- <= 0 || !remove(*worker, DeleteReason::failed)) return;
  }
}

void PlanBuilder::release() {
  for (const Worker* worker : roster_.to_release()) {
    if (std::ssize(plan_.releases) + state_.releases_in_flight() >= Pacer::max_window) return;
    plan_.releases.push_back(worker);
  }
}

void PlanBuilder::time_out_starts() {
  const auto timeout = state_.policy().startup_timeout;
  if (!timeout) return;
  for (const Worker* worker : roster_.unstarted()) {
    const Instant deadline = worker->first_seen + *timeout;
    wake_at(deadline);
    if (deadline > now_ || !remove(*worker, DeleteReason::startup_timeout)) return;
  }
}

bool PlanBuilder::create(Plan::Create create) {
  if (std::ssize(plan_.creates) >= create_room_) return false;
  plan_.creates.push_back(std::move(create));
  return true;
}

bool PlanBuilder::remove(const Worker& worker, DeleteReason reason,
                         Plan::Precondition precondition) {
  if (std::ssize(plan_.deletes) >= delete_room_) return false;
  if (!decided_.insert(&worker).second) return true;
  // It is chosen for not running, which it may by now.
  const bool for_not_starting =
      reason == DeleteReason::outdated || reason == DeleteReason::startup_timeout ||
      reason == DeleteReason::fallback || (reason == DeleteReason::left && !worker.has_run());
  plan_.deletes.push_back(
      {&worker, reason, for_not_starting ? Plan::Precondition::unchanged : precondition});
  if (worker.stays()) --staying_;
  return true;
}

void PlanBuilder::wake_at(Instant when) {
  if (when > now_) plan_.next_pass = std::min(plan_.next_pass, when);
}

Plan PlanBuilder::finish() && {
  plan_.look_up = state_.launches().next_lookup() <= now_;
  wake_at(state_.launches().next_lookup());
  wake_at(state_.next_deadline());
  wake_at(state_.creates().resume_at());
  wake_at(state_.deletes().resume_at());
  if (state_.crash_loop().tripped()) wake_at(state_.crash_loop().next_probe());
  return std::move(plan_);
}

Plan plan_removal(const PoolState& state, Instant now) {
  if (!state.view_is_whole()) return {};
  PlanBuilder plan(state, now);
  for (const Worker* worker : state.roster().all()) {
    if (worker->is_gone() || worker->pod.terminating || worker->removal != Removal::none) continue;
    if (!plan.remove(*worker, DeleteReason::pool_deleted)) break;
  }
  plan.clear_away();
  plan.wake_at(state.doubt_ends_at());
  return std::move(plan).finish();
}

bool is_still_unmade(const PoolState& state, const std::string& name) {
  return state.launches().contains(name) && state.roster().find(name) == nullptr;
}

bool may_still_delete(const Worker& worker) {
  return !worker.is_gone() &&
         (!worker.pod.live() || !worker.is_busy() || worker.exit == Exit::at_once);
}

}  // namespace podpool
