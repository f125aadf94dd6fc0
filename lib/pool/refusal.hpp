#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "pool/ending.hpp"

namespace podpool {

/// Why a caller's request was not taken.
struct Refusal {
  enum class Kind : std::uint8_t { unavailable, invalid, conflict, not_found, full };
  Kind kind = Kind::unavailable;
  std::string message;
  std::optional<Ending> ending;  // If that is the cause.
};

}  // namespace podpool
