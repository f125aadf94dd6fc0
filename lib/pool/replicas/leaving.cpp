#include "pool/replicas/leaving.hpp"

#include <algorithm>
#include <ranges>

namespace podpool {
namespace {

// Stored, two surges and the queue of drains take about a quarter of what a ConfigMap holds.
constexpr int highest_surge = 500;

int surge_of(const ReplicasState& state) {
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

/// It waits for nothing but its own work, which may take hours, and so must hold up no idle worker.
bool is_finishing(const Worker& worker) {
  return worker.occupies() && worker.exit == Exit::when_idle && worker.is_busy() &&
         !worker.is_retired();
}

/// How many of those that wait for a replacement need wait no more. `passed_over` of those that are
/// due are not expected to make room soon.
int replaced(const ReplicasState& state, int awaiting, int passed_over) {
  const Roster::Counts& counts = state.roster().counts();
  const int recalled = state.replicas().counts().recalled;
  const int due = counts.leaving - recalled - awaiting - passed_over;
  const int surplus = counts.settled + recalled + awaiting - state.target();
  // At max, a replacement needs a leaver's place. If those do not come to work, no more go.
  const int without_place =
      state.target() - state.counted() - (state.capacity() - state.committed());
  const int unsettled = state.counted() - counts.settled - recalled;
  // Beyond its share, it cannot keep both a leaver and a replacement that may never work.
  const int beyond_share = state.committed() - state.within_share(state.committed()) - passed_over;
  return std::max(
      {surplus, std::min(without_place, surge_of(state) - unsettled) - due, beyond_share - due});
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
  const auto count = static_cast<int>(awaiting.size());
  const auto finishing = std::ranges::count_if(state.roster().leaving(),
                                               [](const Worker* w) { return is_finishing(*w); });
  const int turns_for_idle = replaced(state, count, static_cast<int>(finishing));
  const int turns_for_busy = replaced(state, count, 0);
  int taken = 0;
  for (const Worker* worker : awaiting) {
    if (taken >= (worker->is_busy() ? turns_for_busy : turns_for_idle)) continue;
    steps.push_back(make_due(*worker, state.leave_of(*worker).reason, state, now));
    ++taken;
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

/// Gives turns to leave, as far as the surge allows.
class LeaveTurns {
 public:
  explicit LeaveTurns(const ReplicasState& state)
      : state_(state),
        surge_(surge_of(state)),
        missing_(state.target() - state.roster().counts().settled) {
    for (const Worker* worker : state.roster().leaving()) {
      Leavers& leavers = leavers_for(state.leave_of(*worker).reason);
      if (worker->occupies()) ++leavers.all;
      if (is_finishing(*worker)) ++leavers.finishing;
    }
  }

  enum class Answer : std::uint8_t { go, wait, nobody_else };

  Answer ask(const Worker& worker, LeaveReason reason) {
    Leavers& leavers = leavers_for(reason);
    const bool is_quick = !worker.is_busy() || reason == LeaveReason::node_lost;
    const int passed_over = is_quick && leavers.all < highest_surge ? leavers.finishing : 0;
    // Unless it is asked to, a pool that is short of working pods gives up no more of them.
    const bool can_wait = reason > LeaveReason::requested;
    if (can_wait && std::max(leavers.all, missing_) - passed_over >= surge_)
      return Answer::nobody_else;
    if (reason == LeaveReason::variant && moving_back_ >= room_above(state_, worker.rank))
      return Answer::nobody_else;
    if (leavers.all - passed_over >= surge_) return Answer::wait;
    if (reason == LeaveReason::variant) ++moving_back_;
    ++leavers.all;
    ++missing_;
    return Answer::go;
  }

 private:
  struct Leavers {
    int all = 0;
    int finishing = 0;
  };

  /// Each sort has a surge of its own, so that a slow drain does not keep a lost worker.
  Leavers& leavers_for(LeaveReason reason) { return is_voluntary(reason) ? by_choice_ : by_force_; }

  const ReplicasState& state_;
  int surge_;
  int missing_;
  int moving_back_ = 0;
  Leavers by_choice_;
  Leavers by_force_;
};

void set_out(const ReplicasState& state, WallTime now, std::vector<LeaveStep>& steps) {
  LeaveTurns turns(state);
  for (const auto& line : state.replicas().should_leave()) {
    for (const auto& [order, worker] : line) {
      // A drain that was asked for holds, even if a more pressing reason passes.
      const Verdict& verdict = state.replicas().verdict(*worker);
      const LeaveReason reason = verdict.leave ? LeaveReason::requested : *verdict.reason_to_leave;
      if (worker->is_of_no_use()) {
        steps.push_back(make_due(*worker, reason, state, now));
        continue;
      }
      const LeaveTurns::Answer answer = turns.ask(*worker, reason);
      if (answer == LeaveTurns::Answer::nobody_else) break;
      if (answer == LeaveTurns::Answer::go)
        steps.push_back({worker, Leave{reason, LeavePhase::awaiting}});
    }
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
    if (state.replicas().is_yielding(*worker)) workers.push_back(worker);
  }
  std::ranges::sort(workers, std::greater(), [&](const Worker* w) {
    return std::pair(state.leave_of(*w).deadline, w->serial);
  });
  for (const Worker* worker : workers | std::views::take(yielding - beyond_share)) {
    // One that only pauses must not get an earlier deadline recalled in its stead.
    if (state.replicas().is_recallable(*worker)) steps.push_back({worker, std::nullopt});
  }
}

/// Busy workers give way as far as the idle ones, which a shrink takes, are too few.
void yield_to_budget(const ReplicasState& state, WallTime now, std::vector<LeaveStep>& steps) {
  const Roster& roster = state.roster();
  const ReplicasRoster& replicas = state.replicas();
  const std::vector<Duration>& owed = state.allowance().places_owed;
  const int busy = roster.counts().staying - static_cast<int>(roster.expendable().size());
  const auto places = static_cast<int>(owed.size());
  const int excess = std::min(places - (state.counted() - busy),
                              std::min(places, highest_surge) - replicas.counts().yielding);
  if (excess <= 0) return;
  auto workers = roster.all();
  std::erase_if(workers, [](const Worker* w) { return !w->stays() || !w->is_busy(); });
  std::ranges::sort(workers, std::greater(), [&](const Worker* w) {
    return std::tuple(replicas.verdict(*w).reason_to_leave.has_value(), w->rank, w->serial);
  });
  auto spent = owed.begin() + replicas.counts().yielding;
  for (const Worker* worker : workers | std::views::take(excess)) {
    const LeaveReason reason =
        replicas.verdict(*worker).leave ? LeaveReason::requested : LeaveReason::budget;
    steps.push_back(make_due(*worker, reason, state, now - *spent++));
  }
}

/// Whether the step takes the worker for idle, and its busy probe has yet to say so.
bool awaits_busy_answer(const LeaveStep& step, const ReplicasState& state) {
  const Worker& worker = *step.worker;
  return state.policy().has_busy_probe && step.leave &&
         step.leave->reason != LeaveReason::node_lost && worker.may_be_spared() &&
         !worker.is_busy() && !state.busy_answers().is_idle(worker.pod.name);
}

}  // namespace

std::vector<LeaveStep> planned_leave_steps(const ReplicasState& state, WallTime now) {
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

std::vector<LeaveStep> next_leave_steps(const ReplicasState& state, WallTime now) {
  std::vector<LeaveStep> steps = planned_leave_steps(state, now);
  std::erase_if(steps, [&](const LeaveStep& step) { return awaits_busy_answer(step, state); });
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

void forget_finished_leaves(Intent& intent, const Roster& roster) {
  std::erase_if(intent.leaving, [&](const auto& entry) {
    const Worker* worker = roster.find(entry.first);
    return worker == nullptr || worker->pod.uid != entry.second.uid || !worker->occupies();
  });
}

}  // namespace podpool
