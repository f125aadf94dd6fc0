#pragma once

#include <cstdint>

#include "base/time.hpp"
#include "pool/pod.hpp"

namespace podpool {

/// How long a departed worker can still be named.
inline constexpr Duration departure_memory = 10min;

/// A worker that ends sooner than this after starting counts against the template.
inline constexpr Duration proving_time = 10s;

/// A kubelet has removed a pod well within this time after its grace period has run out.
inline constexpr Duration termination_patience = 30s;

/// The furthest that a worker has ever come.
enum class Maturity : std::uint8_t { created, ran, was_ready };

/// What the scheduler last said of a worker.
enum class Claim : std::uint8_t { idle, busy, retired };

/// How far our own delete of a pod has come.
enum class Removal : std::uint8_t {
  none,
  sent,
  overtaken,  // It was sent, and the pod has changed since, which explains a conflict.
  postponed,  // It failed, and waits out a pause so that it blocks no other.
  accepted,
};

/// How far the end of a terminating pod's drain hook has come.
enum class Release : std::uint8_t { none, sent, postponed, over };

/// How far a live worker is on its way out. The pool's mode decides that.
enum class Exit : std::uint8_t {
  none,
  planned,  // It no longer counts, but works on.
  when_idle,
  at_once,
};

enum class Presence : std::uint8_t {
  live,
  departed,  // Its pod is still there, finished or terminating.
  gone,      // Only this record is left.
};

struct Departure {
  enum class Manner : std::uint8_t { finished, deleted };
  enum class Vacancy : std::uint8_t { left_a_gap, was_surplus };
  enum class Blame : std::uint8_t { nobody, the_template };

  Instant at = never;
  Manner manner = Manner::finished;
  Vacancy vacancy = Vacancy::left_a_gap;
  Blame blame = Blame::nobody;
};

/// A member of a pool, or the memory of one that lately left.
struct Worker {
  Pod pod;
  std::uint64_t serial = 0;  // The order of arrival.
  Instant first_seen;
  Instant proven_at = never;  // While it is young: when it will have run for `proving_time`.
  Instant postponed_until = never;
  Instant review_at = never;  // When time alone may change what is made of it.
  Instant release_again_at = never;
  Departure departure;        // Unless it is live.
  std::uint32_t listing = 0;  // The last list or later event that showed it.
  Presence presence = Presence::live;
  Maturity maturity = Maturity::created;
  Claim claim = Claim::idle;
  Removal removal = Removal::none;
  DeleteReason delete_reason = DeleteReason::shrink;
  Release release = Release::none;
  Exit exit = Exit::none;
  std::uint8_t releases_tried = 0;
  std::uint8_t rank = 0;  // Of workers that are otherwise equal, a shrink takes the highest first.
  bool evicted = false;   // Someone else is deleting it, and it was still wanted.
  bool stopped_by_kubelet = false;  // Whether that was a failure shows only when it has ended.
  bool stuck_terminating = false;   // Its node is dead, or a finalizer holds it.
  bool outdated = false;

  [[nodiscard]] bool has_left() const { return presence != Presence::live; }
  [[nodiscard]] bool is_gone() const { return presence == Presence::gone; }
  [[nodiscard]] bool has_run() const { return maturity >= Maturity::ran; }
  [[nodiscard]] bool was_ready() const { return maturity == Maturity::was_ready; }
  [[nodiscard]] bool is_busy() const { return claim == Claim::busy; }
  [[nodiscard]] bool is_retired() const { return claim == Claim::retired; }

  [[nodiscard]] bool delete_is_in_flight() const {
    return removal == Removal::sent || removal == Removal::overtaken;
  }

  /// It may be live in the cluster, so it counts against further creates.
  [[nodiscard]] bool occupies() const {
    return !is_gone() && pod.live() && removal != Removal::accepted;
  }

  /// It is on its way out though still wanted, so it does not count, and is replaced.
  [[nodiscard]] bool is_leaving() const {
    return exit != Exit::none && !is_gone() && !pod.finished() &&
           (occupies() || (evicted && !stuck_terminating));
  }
  /// It takes up room in the cluster, as a terminating pod still does.
  [[nodiscard]] bool takes_room() const {
    return !is_gone() && !pod.finished() && !stuck_terminating;
  }

  /// It is live, and nothing is under way to remove it.
  [[nodiscard]] bool stays() const {
    return occupies() && removal == Removal::none && !is_retired() && !is_leaving();
  }

  /// It has never been ready and has no work, so nothing is lost if it goes at once.
  [[nodiscard]] bool is_of_no_use() const { return !was_ready() && (!is_busy() || !has_run()); }

  /// It may go now, as far as its own leaving is concerned.
  [[nodiscard]] bool is_free_to_leave() const {
    return is_leaving() && (exit == Exit::at_once || (exit == Exit::when_idle && !is_busy()));
  }

  /// Its pod is being deleted, and a drain hook may be keeping SIGTERM from it.
  [[nodiscard]] bool is_held() const {
    return !is_gone() && pod.grace_seconds && pod.phase == Phase::running &&
           (pod.terminating || removal == Removal::accepted) && release != Release::over;
  }

  /// It may be at work, and whether it goes now is podpool's choice. A pod can take a task seconds
  /// before its kubelet reports that it runs.
  [[nodiscard]] bool may_be_spared() const {
    return (pod.is_known_to_run() || !pod.node.empty()) && !is_retired() && exit != Exit::at_once &&
           (occupies() || (is_leaving() && is_held()));
  }

  [[nodiscard]] bool is_young(Instant now) const {
    return !has_run() || (proven_at != never && now < proven_at);
  }

  [[nodiscard]] bool is_terminating() const {
    return !is_gone() &&
           (pod.terminating || removal == Removal::accepted || (is_retired() && pod.live()));
  }

  [[nodiscard]] bool is_pending() const {
    return occupies() && !is_retired() && !is_leaving() && pod.phase == Phase::pending;
  }

  [[nodiscard]] bool is_running() const {
    return occupies() && !is_retired() && !is_leaving() && pod.phase == Phase::running &&
           !pod.node_lost;
  }
};

}  // namespace podpool
