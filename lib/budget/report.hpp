#pragma once

#include "budget/allocator.hpp"
#include "pool/phase.hpp"
#include "pool/pool_state.hpp"

namespace podpool {

/// What one pool wants of the budget, and what it uses.
struct BudgetReport {
  Demand demand;
  Resources used;         // With creates in doubt, and pods that are terminating.
  int pods = 0;           // With creates in doubt; without those that are terminating.
  bool is_guess = false;  // The pool has not read its target yet.
};

/// `wish` counts pods, and `new_pod` is what the next one would request.
BudgetReport budget_report_of(const PoolState& state, PoolPhase phase, Demand wish,
                              const Resources& new_pod);

}  // namespace podpool
