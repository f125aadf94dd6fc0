#pragma once

#include <cstdint>
#include <string>

namespace podpool {

/// What a worker said to its busy probe.
struct BusyAnswer {
  enum class Kind : std::uint8_t { idle, busy, unclear };

  Kind kind = Kind::unclear;
  std::string why_unclear;

  static BusyAnswer unclear(std::string why) { return {Kind::unclear, std::move(why)}; }
};

}  // namespace podpool
