#pragma once

#include <functional>
#include <optional>

#include "base/fair_queue.hpp"
#include "base/runtime.hpp"
#include "budget/call_limiter.hpp"
#include "budget/enforcer.hpp"
#include "budget/usage_meter.hpp"
#include "control/silence.hpp"
#include "metrics/metrics.hpp"
#include "pods/hosting.hpp"
#include "pool/pool_state.hpp"
#include "ports/backend.hpp"

namespace podpool {

class SpareRoom;

/// What the controllers of one daemon share.
struct PoolContext {
  Runtime& runtime;
  Backend& backend;
  Metrics& metrics;
  BudgetEnforcer& enforcer;
  CallLimiter<LimitedCaller>& limiter;
  StallDetector& stalls;
  /// Why this process may not write just now: its lease has lapsed, or it is stopping.
  std::function<std::optional<Trouble>()> lack_of_authority;
  UsageMeter& usage;
  const DaemonAccess& daemon_access;
  SpareRoom& spare;
  FairQueue& probes;  // Busy probes, by owner.

  [[nodiscard]] Moment moment() const {
    return {runtime.now(), runtime.wall_time(), runtime.random()};
  }
};

}  // namespace podpool
