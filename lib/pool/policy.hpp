#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"
#include "pool/resources.hpp"

namespace podpool {

enum class PoolMode : std::uint8_t { replicas, blocks };

inline constexpr auto pool_mode_names = std::to_array<std::string_view>({"replicas", "blocks"});

inline std::string_view name_of(PoolMode mode) {
  return pool_mode_names.at(static_cast<std::size_t>(mode));
}

inline constexpr std::size_t max_variants = 8;

/// One of a pool's ways to get a worker.
struct VariantPolicy {
  std::string name;
  int max = 0;
  std::uint64_t template_hash = 0;
  Resources requests{1, 0, 0, 0};  // By its template.

  bool operator==(const VariantPolicy&) const = default;
};

/// How many workers may be leaving by podpool's choice at one time.
struct Surge {
  int workers = 0;
  int percent = 25;  // Of the target, if `workers` is 0.

  bool operator==(const Surge&) const = default;
};

/// The placeholders that a pool, or a profile, keeps.
struct SparePolicy {
  int pods = 0;
  std::optional<Duration> after_use;  // Without it, always.

  bool operator==(const SparePolicy&) const = default;
};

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
  std::uint64_t template_hash = 0;  // With variants, that of the first.
  std::optional<Duration> drain_timeout;
  std::optional<Duration> unready_timeout;
  std::optional<Duration> max_lifetime;
  std::optional<Duration> idle_timeout;  // Of a pool from a profile.
  bool replace_outdated = false;
  bool has_busy_probe = false;
  bool follows_demand = false;  // Then no caller sets its target.
  Surge max_surge;
  std::vector<VariantPolicy> variants;  // The best first.
  Duration fallback_after = 2min;
  SparePolicy spare;

  [[nodiscard]] std::uint64_t hash_of(std::size_t variant) const {
    return variants.empty() ? template_hash
                            : variants[std::min(variant, variants.size() - 1)].template_hash;
  }

  /// A pod of no variant that is known counts as the worst.
  [[nodiscard]] std::uint8_t variant_named(std::string_view name) const {
    std::uint8_t index = 0;
    while (index + 1U < variants.size() && variants[index].name != name) ++index;
    return index;
  }

  bool operator==(const PoolPolicy&) const = default;
};

}  // namespace podpool
