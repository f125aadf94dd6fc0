#include "pool/status.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace podpool {
namespace {

class ShortfallList {
 public:
  explicit ShortfallList(int missing) : unexplained_(missing) {}

  [[nodiscard]] int unexplained() const { return unexplained_; }

  void explain(int workers, Reason reason, const std::string& message) {
    workers = std::min(workers, unexplained_);
    if (workers <= 0) return;
    unexplained_ -= workers;
    auto entry = std::ranges::lower_bound(entries_, reason, {}, &Shortfall::reason);
    if (entry == entries_.end() || entry->reason != reason) {
      entry = entries_.insert(entry, {reason, 0, message});
    }
    entry->workers += workers;
    if (entry->message.empty()) entry->message = routine_wait;
  }

  std::vector<Shortfall> take() && { return std::move(entries_); }

 private:
  int unexplained_;
  std::vector<Shortfall> entries_;
};

/// "Starting" would be a false comfort if the others are stuck, or the last ones have died.
Trouble why_starting(const PoolState& state, const Trouble& plain) {
  const Trouble* found = state.cause_lookup().cause(state.roster());
  if (found != nullptr && is_fault(found->reason)) return *found;
  return state.repeated_failure().value_or(found != nullptr ? *found : plain);
}

std::vector<Shortfall> explain_shortfall(const PoolState& state, int target, const Health& health,
                                         const Trouble& obstacle) {
  const Roster& roster = state.roster();
  ShortfallList list(target - roster.counts().running);
  if (list.unexplained() <= 0) return {};
  if (roster.counts().lost > 0) {
    list.explain(roster.counts().lost, Reason::not_ready, "their node has stopped reporting");
  }
  // Backwards, because with more pods pending than missing, the healthy ones will fill the gap.
  for (auto index = reason_names.size(); index-- > 0;) {
    const auto reason = static_cast<Reason>(index);
    if (roster.waiting(reason) == 0) continue;
    Trouble cause{reason, roster.messages(reason).begin()->first};
    if (reason == Reason::starting) cause = why_starting(state, cause);
    list.explain(roster.waiting(reason), cause.reason, cause.message);
  }
  // While creates are refused, the probe that is on its way is no more likely to pass.
  if (!state.creates().trouble() && !health.watch) {
    const Trouble cause = why_starting(state, {Reason::starting, ""});
    list.explain(state.launches().size(), cause.reason, cause.message);
  }
  const bool is_routine = obstacle.reason == Reason::starting && !health.hold;
  const Trouble cause = is_routine ? why_starting(state, obstacle) : obstacle;
  list.explain(list.unexplained(), cause.reason, cause.message);
  return std::move(list).take();
}

}  // namespace

Trouble obstacle_to_growth(const PoolState& state, int ceiling, const Health& health) {
  const PoolPolicy& policy = state.policy();
  const Roster::Counts& counts = state.roster().counts();
  const int unseen = state.launches().size();

  if (health.hold) return *health.hold;
  if (state.creates().trouble()) return *state.creates().trouble();
  if (health.watch) return *health.watch;
  if (state.crash_loop().tripped()) return {Reason::workers_failing, state.crash_loop().message()};
  if (state.committed() >= ceiling && state.deletes().trouble()) return *state.deletes().trouble();
  if (!state.allowance().why.empty()) return {Reason::budget, state.allowance().why};
  if (policy.max_starting && counts.starting + unseen >= *policy.max_starting) {
    return {Reason::paced,
            fmt::format("at most {} workers may be starting at once", *policy.max_starting)};
  }
  return {Reason::starting, ""};
}

PoolStatus status_of(const PoolState& state, int target, const Health& health,
                     const Trouble& obstacle) {
  PoolStatus status{.target = target, .counts = state.roster().counts()};
  status.shortfall = explain_shortfall(state, status.target, health, obstacle);
  status.below_share = state.allowance().below_share;
  status.held = health.hold.has_value();
  status.problem = health.hold ? health.hold : health.watch;
  if (!status.problem) status.problem = health.store;
  if (!status.problem) status.problem = state.deletes().trouble();
  if (!status.problem) status.problem = state.release_trouble();
  const auto failure = state.repeated_failure();
  status.failing = failure.has_value();
  const bool is_told =
      std::ranges::count(status.shortfall, Reason::workers_failing, &Shortfall::reason) > 0;
  if (!status.problem && !is_told) status.problem = failure;
  for (const Worker* worker : state.roster().leaving()) {
    status.leaving.push_back({worker->pod.name, state.leave_of(*worker)});
    if (worker->is_busy() && !worker->occupies()) ++status.busy_terminating;
  }
  return status;
}

}  // namespace podpool
