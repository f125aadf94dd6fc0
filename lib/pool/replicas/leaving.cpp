#include "pool/replicas/leaving.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "pool/replicas/naming.hpp"

namespace podpool {
namespace {

// Stored, the queue and two surges take about a quarter of what a ConfigMap holds.
constexpr int max_queued = 1000;
constexpr int highest_surge = 500;

int sreason_to_leave_of(const ReplicasState& state) {
  const Surge& surge = state.policy().max_surge;
  return std::clamp(surge.workers > 0 ? surge.workers : state.target() * surge.percent / 100, 1,
                    highest_surge);
}

LeaveStep make_due(const Worker& worker, LeaveReason reason, const ReplicasState& state,
                   WallTime now) {
  const PoolPolicy& policy = state.policy();
  Leave leave{reason, LeavePhase::due};
  if (policy.drain_timeout) leave.deadline = now + *policy.drain_timeout;
  // Nothing can be saved from it, and its scheduler may go on calling it busy.
  if (state.replicas().verdict(worker).reason_to_leave == LeaveReason::node_lost)
    leave = {LeaveReason::node_lost, LeavePhase::due, now};
  if (leave.deadline)
    leave.deadline = std::chrono::floor<std::chrono::milliseconds>(*leave.deadline);
  return {&worker, leave};
}

/// How many of those that wait for a replacement need wait no more.
int replaced(const ReplicasState& state, int awaiting) {
  const Roster::Counts& counts = state.roster().counts();
  const int recalled = state.replicas().counts().recalled;
  const int due = counts.leaving - recalled - awaiting;
  const int surplus = counts.settled + recalled + awaiting - state.target();
  // At max, a replacement needs a leaver's place. If those do not come to work, no more go.
  const int without_place =
      state.target() - state.counted() - (state.capacity() - state.committed());
  const int unsettled = state.counted() - counts.settled - recalled;
  return std::max(surplus, std::min(without_place, sreason_to_leave_of(state) - unsettled) - due);
}

void move_on(const ReplicasState& state, WallTime now, std::vector<LeaveStep>& steps) {
  const ReplicasRoster& replicas = state.replicas();
  std::vector<const Worker*> awaiting;
  for (const Worker* worker : state.roster().leaving()) {
    const auto& [leave, reason_to_leave, stuck] = replicas.verdict(*worker);
    if (replicas.is_recalled(*worker)) {
      steps.push_back({worker, std::nullopt});
    } else if (leave->phase == LeavePhase::due && worker->occupies() &&
               reason_to_leave == LeaveReason::node_lost &&
               leave->reason != LeaveReason::node_lost) {
      steps.push_back(make_due(*worker, LeaveReason::node_lost, state, now));
    } else if (leave->phase == LeavePhase::awaiting && worker->occupies() &&
               !worker->is_retired()) {
      awaiting.push_back(worker);
    }
  }
  std::ranges::sort(awaiting, {}, [&](const Worker* w) {
    return std::tuple(replicas.verdict(*w).reason_to_leave, w->is_busy(), w->serial);
  });
  int count = replaced(state, static_cast<int>(awaiting.size()));
  for (const Worker* worker : awaiting) {
    if (count-- <= 0) return;
    steps.push_back(make_due(*worker, state.leave_of(*worker).reason, state, now));
  }
}

/// How many more pods the variants that are better than this one are known to take.
int room_above(const ReplicasState& state, std::size_t variant) {
  int room = 0;
  for (std::size_t better = 0; better < variant; ++better) {
    if (state.rooms().at(better).is_found()) room += state.spare(better);
  }
  // Replacements that are yet to be asked for need it first. A probe that runs is one already.
  const Worker* probe = state.probe() == nullptr ? nullptr : state.roster().find(*state.probe());
  if (probe != nullptr && probe->has_run() && probe->rank < variant) ++room;
  return room - std::max(0, state.target() - state.counted());
}

void set_out(const ReplicasState& state, WallTime now, std::vector<LeaveStep>& steps) {
  const int surge = sreason_to_leave_of(state);
  // Each sort has a surge of its own, so that a slow drain does not keep a lost worker.
  int by_choice = 0;
  int by_force = 0;
  for (const Worker* worker : state.roster().leaving()) {
    if (worker->occupies()) ++(is_voluntary(state.leave_of(*worker).reason) ? by_choice : by_force);
  }
  int missing = state.target() - state.roster().counts().settled;
  int moving_back = 0;
  for (const auto& [order, worker] : state.replicas().should_leave()) {
    const Verdict& verdict = state.replicas().verdict(*worker);
    // A drain that was asked for holds, even if a more pressing reason passes.
    const LeaveReason reason = verdict.leave ? LeaveReason::requested : *verdict.reason_to_leave;
    if (worker->is_of_no_use()) {
      steps.push_back(make_due(*worker, reason, state, now));
      continue;
    }
    int& out = is_voluntary(reason) ? by_choice : by_force;
    // Unless it is asked to, a pool that is short of working pods gives up no more of them.
    const bool can_wait = reason > LeaveReason::requested;
    if (can_wait && std::max(out, missing) >= surge) return;
    if (reason == LeaveReason::variant && moving_back++ >= room_above(state, worker->rank)) return;
    if (out >= surge) continue;
    steps.push_back({worker, Leave{reason, LeavePhase::awaiting}});
    ++out;
    ++missing;
  }
}

/// Those that need not give way after all, because the share has grown or idle workers have gone.
void recall_for_budget(const ReplicasState& state, std::vector<LeaveStep>& steps) {
  const Allowance& allowance = state.allowance();
  const int yielding = state.replicas().counts().yielding;
  const int beyond_share = std::max(static_cast<int>(allowance.places_owed.size()),
                                    state.counted() - allowance.share.value_or(state.counted()));
  if (allowance.kind == Allowance::Kind::undecided || yielding <= beyond_share) return;
  std::vector<const Worker*> workers;
  for (const Worker* worker : state.roster().leaving()) {
    if (state.replicas().is_recallable(*worker)) workers.push_back(worker);
  }
  std::ranges::sort(workers, std::greater(), [&](const Worker* w) {
    return std::pair(state.leave_of(*w).deadline, w->serial);
  });
  for (const Worker* worker : workers | std::views::take(yielding - beyond_share)) {
    steps.push_back({worker, std::nullopt});
  }
}

/// Busy workers give way as far as the idle ones, which a shrink takes, are too few.
void yield_to_budget(const ReplicasState& state, WallTime now, std::vector<LeaveStep>& steps) {
  const Roster& roster = state.roster();
  const ReplicasRoster& replicas = state.replicas();
  const std::vector<Duration>& owed = state.allowance().places_owed;
  const int busy = roster.counts().staying - static_cast<int>(roster.expendable().size());
  const int excess =
      std::min(busy - state.allowance().share.value_or(busy),
               std::min(static_cast<int>(owed.size()), highest_surge) - replicas.counts().yielding);
  if (excess <= 0) return;
  auto workers = roster.all();
  std::erase_if(workers, [](const Worker* w) { return !w->stays() || !w->is_busy(); });
  std::ranges::sort(workers, std::greater(), [&](const Worker* w) {
    return std::tuple(replicas.verdict(*w).reason_to_leave.has_value(), w->rank, w->serial);
  });
  auto spent = owed.rbegin();
  for (const Worker* worker : workers | std::views::take(excess)) {
    const LeaveReason reason =
        replicas.verdict(*worker).leave ? LeaveReason::requested : LeaveReason::budget;
    steps.push_back(make_due(*worker, reason, state, now - *spent++));
  }
}

}  // namespace

std::vector<LeaveStep> next_leave_steps(const ReplicasState& state, WallTime now) {
  std::vector<LeaveStep> steps;
  if (!state.view_is_whole()) return steps;
  // Alone, because the other steps go by counts that these change.
  recall_for_budget(state, steps);
  if (steps.empty()) yield_to_budget(state, now, steps);
  if (!steps.empty()) return steps;
  move_on(state, now, steps);
  set_out(state, now, steps);
  return steps;
}

bool take_leave_steps(Intent& intent, const ReplicasState& state, WallTime now) {
  const auto before = intent.leaving;
  for (const auto& [worker, leave] : next_leave_steps(state, now)) {
    if (leave) {
      intent.leaving[worker->pod.name] = {worker->pod.uid, *leave};
    } else {
      intent.leaving.erase(worker->pod.name);
    }
  }
  return intent.leaving != before;
}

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

void forget_finished_leaves(Intent& intent, const Roster& roster) {
  std::erase_if(intent.leaving, [&](const auto& entry) {
    const Worker* worker = roster.find(entry.first);
    return worker == nullptr || worker->pod.uid != entry.second.uid || !worker->occupies();
  });
}

}  // namespace podpool
