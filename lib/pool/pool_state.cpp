// What a reload and the clock do to a pool. What the cluster does to it is in pool_events.cpp.
#include "pool/pool_state.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace podpool {
namespace {

// Bounds the memory of departed workers, for a pool that churns without end.
constexpr int min_departed_capacity = 20'000;
constexpr Duration trouble_memory = 1min;

}  // namespace

void PoolState::set_policy(const PoolPolicy& policy, Instant /*now*/) {
  const PoolPolicy old = std::exchange(policy_, policy);
  if (old.template_hash == policy.template_hash && old.variants == policy.variants) return;
  crash_loop_.clear();
  streak_ = {};
  creates_.forget_trouble();
}

void PoolState::advance(const Moment& at) {
  latest_ = at;
  const Instant now = at.now;
  const auto capacity = static_cast<std::size_t>(std::max(min_departed_capacity, policy_.max));
  while (roster_.departed_count() > capacity) roster_.erase(roster_.longest_departed());

  for (const Worker* due = roster_.next_due(); due != nullptr && Roster::deadline_of(*due) <= now;
       due = roster_.next_due()) {
    if (due->is_gone()) {
      roster_.erase(*due);
      continue;
    }
    if (due->proven_at <= now && !due->outdated) crash_loop_.clear();
    roster_.edit(*due, [&](Worker& worker) {
      if (worker.proven_at <= now) worker.proven_at = never;
      if (worker.review_at <= now) update(worker);
      if (worker.release_again_at <= now) {
        worker.release_again_at = never;
        worker.release = Release::none;
      }
      if (worker.postponed_until > now) return;
      worker.postponed_until = never;
      worker.removal = Removal::none;
    });
  }
  if (crash_loop_.tripped() && now >= crash_loop_.next_probe() + trouble_memory &&
      roster_.counts().starting + launches_.size() == 0) {
    crash_loop_.clear();  // No worker has been wanted since, and the cause may be long gone.
  }
  if (deletes_.trouble() && deletes_.in_flight() == 0 &&
      now >= deletes_.resume_at() + trouble_memory) {
    deletes_.forget_trouble();  // Nothing has needed deleting since.
  }
}

void PoolState::update(Worker& worker) {
  worker.review_at = never;
  derive(worker);
  if (worker.pod.ends_by == WallTime()) return;
  const Instant stuck_at = latest_.now + (worker.pod.ends_by + termination_patience - latest_.wall);
  worker.stuck_terminating = stuck_at <= latest_.now;
  if (!worker.stuck_terminating) worker.review_at = std::min(worker.review_at, stuck_at);
}

std::string Failure::cause() const {
  return joined(exit_code ? fmt::format("{}, exit code {}", reason, *exit_code) : reason,
                std::string_view(message).substr(message.rfind('\n') + 1));
}

Trouble PoolState::why_waiting(const Worker& worker) const {
  const Trouble* found = worker.pod.waits_unexplained() ? cause_lookup_.cause(roster_) : nullptr;
  return found != nullptr ? *found : Trouble{worker.pod.waiting, worker.pod.message};
}

std::optional<Trouble> PoolState::repeated_failure() const {
  if (crash_loop_.tripped()) return Trouble{Reason::workers_failing, crash_loop_.message()};
  if (!streak_.is_telling(latest_.now)) return std::nullopt;
  return Trouble{Reason::workers_failing,
                 fmt::format("{} workers have failed one after another; {} ended with {}",
                             streak_.count(), failures_.front().name, failures_.front().cause())};
}

Instant PoolState::next_deadline() const {
  Instant deadline = streak_.ends_at() > latest_.now ? streak_.ends_at() : never;
  if (const Worker* due = roster_.next_due()) {
    deadline = std::min(deadline, Roster::deadline_of(*due));
  }
  if (deletes_.trouble() && deletes_.in_flight() == 0) {
    deadline = std::min(deadline, deletes_.resume_at() + trouble_memory);
  }
  return deadline;
}

}  // namespace podpool
