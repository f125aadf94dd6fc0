#include "pool/replicas/replicas_roster.hpp"

namespace podpool {

const Verdict& ReplicasRoster::verdict(const Worker& worker) const {
  static const Verdict none;
  const auto found = verdicts_.find(worker.serial);
  return found == verdicts_.end() ? none : found->second;
}

void ReplicasRoster::set_verdict(const Worker& worker, const Verdict& verdict) {
  if (verdict == Verdict()) {
    verdicts_.erase(worker.serial);
  } else {
    verdicts_[worker.serial] = verdict;
  }
}

bool ReplicasRoster::is_recalled(const Worker& worker) const {
  return worker.is_leaving() && worker.exit == Exit::planned && !worker.is_retired() &&
         !verdict(worker).reason_to_leave;
}

bool ReplicasRoster::is_yielding(const Worker& worker) const {
  return worker.occupies() && worker.is_leaving() &&
         verdict(worker).leave->reason == LeaveReason::budget;
}

bool ReplicasRoster::is_recallable(const Worker& worker) const {
  return is_yielding(worker) && worker.is_busy() && worker.exit != Exit::at_once &&
         worker.removal == Removal::none && !worker.pod.node_lost;
}

void ReplicasRoster::index(const Worker& worker, int step) {
  const auto count = [&](int& counter, bool applies) { counter += applies ? step : 0; };
  const Verdict& decided = verdict(worker);
  count(counts_.recalled, worker.occupies() && is_recalled(worker));
  count(counts_.yielding, is_yielding(worker));
  count(counts_.recallable, is_recallable(worker));
  count(counts_.queued, worker.stays() && decided.leave);
  count(by_variant_.at(worker.rank).occupying, worker.occupies());
  count(by_variant_.at(worker.rank).pending, worker.is_pending());
  if (!worker.stays()) return;

  if (decided.reason_to_leave) {
    const LeaveOrder order{!worker.is_of_no_use(), *decided.reason_to_leave, -worker.rank,
                           worker.is_busy(), worker.serial};
    const bool can_wait =
        !worker.is_of_no_use() && decided.reason_to_leave > LeaveReason::requested;
    auto& line = can_wait ? should_leave_.at(worker.is_busy() ? 2 : 1) : should_leave_.front();
    if (step > 0) line.emplace(order, &worker);
    if (step < 0) line.erase(order);
  }
  if (decided.stuck && !worker.is_busy()) {
    if (step > 0) stuck_.insert(&worker);
    if (step < 0) stuck_.erase(&worker);
  }
}

}  // namespace podpool
