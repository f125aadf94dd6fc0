#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/time.hpp"
#include "pool/reasons.hpp"
#include "pool/resources.hpp"

namespace podpool {

/// The phase of the worker container, which a sidecar cannot prolong.
enum class Phase : std::uint8_t { pending, running, succeeded, failed };

/// Before a pod has been starting for this long, its Events are not worth a request.
inline constexpr Duration overdue_after = 10s;

inline constexpr std::string_view routine_wait = "waiting for pods to start";
/// Of an overdue pod that has no node, and no word from a scheduler.
inline constexpr std::string_view unseen_by_scheduler =
    "no scheduler has looked at it yet; check its schedulerName";

/// As much of a failed worker's output as a kubelet keeps.
inline constexpr std::size_t max_last_words_bytes = 2048;

/// The little that podpool keeps of a pod, or of a local process that stands in for one.
struct Pod {
  std::string name;
  std::string uid;
  std::string version;
  std::string pool;  // Its `pool_label`, until a shared feed has routed it.
  std::string ip;
  std::string second_ip;  // The other family, in a dual-stack cluster.
  std::string node;       // Empty until scheduled.
  std::string reason;     // The cluster's word for why it waits or ended.
  std::string message;
  std::string variant;
  std::string container;  // The worker's. It need not have the name that today's template gives.
  WallTime created;
  WallTime unready_since;           // Of one that runs and is not ready.
  WallTime running_since;           // Of its worker container, if it has the drain hook.
  WallTime ends_by;                 // Of one that is terminating: when it will be killed.
  std::int32_t notice_seconds = 0;  // How long before that it was deleted.
  // Set if it has the drain hook, which puts off its SIGTERM until podpool lets it go.
  std::optional<std::int32_t> grace_seconds;
  std::uint64_t template_hash = 0;  // 0 if podpool did not make it.
  std::uint64_t made_for = 0;       // The hash of its `made_for_annotation`, if it has one.
  Resources requests{1, 0, 0, 0};
  std::optional<int> exit_code;
  Phase phase = Phase::pending;
  Reason waiting = Reason::starting;
  bool has_started = false;  // Its worker container has, though another may keep the pod pending.
  bool ready = false;
  bool was_ready = false;  // By the pod's own record, which outlasts a restart of the daemon.
  bool node_lost = false;  // It was last known to run, on a node that has stopped reporting.
  bool terminating = false;
  bool disrupted = false;  // The cluster ended it, which says nothing about what it ran.
  bool outlived = false;   // Its worker has ended, and another container runs on.
  bool owned = false;      // Another controller owns it, so it is no pool's member.

  [[nodiscard]] bool finished() const {
    return phase == Phase::succeeded || phase == Phase::failed;
  }
  [[nodiscard]] bool is_known_to_run() const { return phase == Phase::running || has_started; }
  /// It is pending, and its status does not say why.
  [[nodiscard]] bool waits_unexplained() const {
    return phase == Phase::pending && waiting == Reason::starting && message.empty();
  }
  [[nodiscard]] bool live() const { return !finished() && !terminating; }
};

}  // namespace podpool
