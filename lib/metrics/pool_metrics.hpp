#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "budget/enforcer.hpp"
#include "pool/status.hpp"

namespace podpool {

/// What a pool has done since it started. Plain numbers, because a registry's series would cost
/// each pool more memory than all the rest of it.
struct PoolCounters {
  static constexpr auto startup_bounds =
      std::to_array<double>({0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600});

  void on_started(Duration startup_time);
  PoolCounters& operator+=(const PoolCounters& other);

  std::uint64_t created = 0;
  std::uint64_t failed = 0;
  std::uint64_t schedulers_failed = 0;
  std::uint64_t watch_restarts = 0;
  std::array<std::uint64_t, delete_reason_names.size()> deleted{};
  std::array<std::uint64_t, startup_bounds.size() + 1> startups{};  // The last has no bound.
  double startup_seconds = 0;
};

/// One pool at the moment of a scrape, or the sum of a profile's pools, which are not named.
struct PoolSample {
  PoolSample& operator+=(const PoolSample& pool);

  std::string_view name;
  PoolStatus status;
  int max = 0;
  Duration watch_age{};
  PoolCounters counters;
  std::optional<int> pools;                                                 // Set for a profile.
  std::optional<std::array<int, scheduler_phase_names.size()>> schedulers;  // If any are hosted.
  std::array<int, demand_failure_names.size()> demand_failures{};
};

/// In the Prometheus text format.
std::string render_pool_metrics(const std::vector<PoolSample>& pools);
std::string render_budget_metrics(const BudgetEnforcer& enforcer);

}  // namespace podpool
