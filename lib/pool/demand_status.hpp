#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"

namespace podpool {

/// Why it is not known how much work there is.
struct DemandFailure {
  enum class Kind : std::uint8_t {
    unreachable,
    timed_out,
    credentials,
    bad_status,
    too_large,
    no_number,
    scheduler,  // It counts the work itself, and says that it cannot.
  };

  Kind kind = Kind::unreachable;
  std::string message;

  bool operator==(const DemandFailure&) const = default;
};

inline constexpr auto demand_failure_names = std::to_array<std::string_view>(
    {"Unreachable", "TimedOut", "Credentials", "BadStatus", "TooLarge", "NoNumber", "Scheduler"});

inline std::string_view name_of(DemandFailure::Kind kind) {
  return demand_failure_names.at(static_cast<std::size_t>(kind));
}

/// The last number that a pool's source gave.
struct LastFigure {
  double value = 0;
  Duration age{};
  int target = 0;  // Before the goal, `min` and `max`.
};

}  // namespace podpool
