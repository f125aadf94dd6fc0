#include "pool/replicas/leave_reasons.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace podpool {
namespace {

// The kubelet allows this much after a hook that took all the time.
constexpr Duration last_moments = 2s;

/// Tells whether times have come, and keeps the first that has not.
class Calendar {
 public:
  explicit Calendar(const Moment& at) : at_(at) {}

  bool has_come(Instant when) {
    if (when > at_.now) next_ = std::min(next_, when);
    return when <= at_.now;
  }
  /// Times on pods and in stored state mean the same to the next leader.
  bool has_come(WallTime when) { return has_come(at_.now + (when - at_.wall)); }

  [[nodiscard]] Instant next() const { return next_; }

 private:
  Moment at_;
  Instant next_ = never;
};

/// Up to a tenth less, by its name, so that workers that came together do not go together.
Duration lifetime_of(const Pod& pod, Duration longest) {
  return longest - longest / 10'000 * static_cast<int>(stable_hash(pod.name) % 1000);
}

WallTime eviction_deadline(const Pod& pod, const PoolPolicy& policy) {
  if (!pod.grace_seconds) return pod.ends_by;
  const WallTime deleted = pod.ends_by - 1s * pod.notice_seconds;
  const WallTime latest = pod.ends_by - last_moments;
  return policy.drain_timeout ? std::min(latest, deleted + *policy.drain_timeout) : latest;
}

std::optional<LeaveReason> reason_to_leave_of(const Worker& worker,
                                              const std::optional<Leave>& leave,
                                              const PoolPolicy& policy, std::size_t best_found,
                                              Calendar& calendar) {
  using enum LeaveReason;
  const Pod& pod = worker.pod;
  const bool runs = pod.phase == Phase::running;
  if (pod.node_lost && calendar.has_come(pod.unready_since + node_loss_patience)) return node_lost;
  if (runs && !pod.ready && worker.was_ready() && policy.unready_timeout &&
      calendar.has_come(pod.unready_since + *policy.unready_timeout)) {
    return not_ready;
  }
  if (leave && leave->reason == requested) return requested;
  if (!runs) return std::nullopt;
  if (worker.outdated && policy.replace_outdated) return outdated;
  if (policy.max_lifetime &&
      calendar.has_come(pod.created + lifetime_of(pod, *policy.max_lifetime)))
    return lifetime;
  // One from before the variants is only outdated.
  if (worker.rank > best_found && pod.variant == policy.variants.at(worker.rank).name)
    return variant;
  return std::nullopt;
}

bool is_stuck(const Worker& worker, const PoolPolicy& policy, Calendar& calendar) {
  const bool is_kept_back = worker.pod.phase == Phase::pending && is_fault(worker.pod.waiting);
  return is_kept_back && !policy.variants.empty() && !worker.outdated &&
         calendar.has_come(worker.first_seen + policy.fallback_after);
}

Exit exit_of(const std::optional<Leave>& leave, Calendar& calendar) {
  if (!leave || leave->phase == LeavePhase::queued) return Exit::none;
  if (leave->phase == LeavePhase::awaiting) return Exit::planned;
  return leave->deadline && calendar.has_come(*leave->deadline) ? Exit::at_once : Exit::when_idle;
}

}  // namespace

Verdict review(Worker& worker, std::optional<Leave> leave, const PoolPolicy& policy,
               std::size_t best_found, const Moment& at) {
  if (worker.evicted) {
    leave = {LeaveReason::evicted, LeavePhase::due, eviction_deadline(worker.pod, policy)};
  }
  Calendar calendar(at);
  const Verdict verdict{leave, reason_to_leave_of(worker, leave, policy, best_found, calendar),
                        is_stuck(worker, policy, calendar)};
  worker.exit = exit_of(leave, calendar);
  worker.review_at = calendar.next();
  return verdict;
}

}  // namespace podpool
