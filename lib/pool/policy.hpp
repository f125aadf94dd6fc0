#pragma once

#include <cstdint>
#include <optional>

#include "base/time.hpp"

namespace podpool {

enum class PoolMode : std::uint8_t { replicas, blocks };

/// The part of a pool's configuration that decisions depend on.
struct PoolPolicy {
  PoolMode mode = PoolMode::replicas;
  int min = 0;
  int max = 0;
  int initial = 0;
  Duration shrink_delay{};
  std::optional<Duration> startup_timeout;
  std::optional<int> max_starting;
  int keep_failed = 0;
  std::uint64_t template_hash = 0;

  bool operator==(const PoolPolicy&) const = default;
};

}  // namespace podpool
