#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/time.hpp"

namespace podpool {

/// Why a user's pool ended.
enum class EndReason : std::uint8_t {
  deleted,
  scheduler_closed,
  program_ended,
  expired,
  idle,
  secret_refused,
  scheduler_failed,
  revoked,
};
inline constexpr auto end_reason_names =
    std::to_array<std::string_view>({"Deleted", "SchedulerClosed", "ProgramEnded", "Expired",
                                     "Idle", "SecretRefused", "SchedulerFailed", "Revoked"});
inline std::string_view name_of(EndReason reason) {
  return end_reason_names.at(static_cast<std::size_t>(reason));
}

inline std::string_view describe(EndReason reason) {
  constexpr auto texts = std::to_array<std::string_view>({
      "it was deleted",
      "its scheduler was closed",
      "the program that made it has ended",
      "its program was silent for longer than the profile's expireAfter",
      "it had no work for longer than the profile's idleTimeout",
      "the cluster refused its Secret",
      "its scheduler failed",
      "its profile no longer admits its owner",
  });
  return texts.at(static_cast<std::size_t>(reason));
}

struct Ending {
  EndReason reason = EndReason::deleted;
  WallTime at;         // Zero in the records of earlier releases.
  std::string detail;  // Of a failed scheduler: the cause, and on further lines its last words.

  bool operator==(const Ending&) const = default;
};

}  // namespace podpool
