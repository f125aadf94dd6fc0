#pragma once

#include "budget/allocator.hpp"
#include "budget/expected_requests.hpp"
#include "pool/phase.hpp"
#include "pool/pool_state.hpp"

namespace podpool {

/// How many pods a pool asks the budget for.
struct Wish {
  int min = 0;    // Of a configured pool, or a scheduler that has its pod.
  int fixed = 0;  // Those that cannot be taken back.
  int target = 0;
  int useful = 0;                   // With replacements that overlap, and workers that linger.
  std::optional<Resources> worker;  // Of a scheduler: what one of its workers requests.
  int spare = 0;                    // Placeholders, which get only what nobody else wants.

  bool operator==(const Wish&) const = default;
};

/// What one pool wants of the budget, and what it uses. Creates in doubt count as pods.
struct BudgetReport {
  Wish wish;
  PodCosts costs;
  Resources used;         // With pods that are terminating.
  int pods = 0;           // Without them.
  int counted = 0;        // Nor those that are being replaced.
  bool is_guess = false;  // The pool has yet to learn its target, or what its pods request.
};

/// `wish` is what the pool would ask for if it were active and well.
BudgetReport budget_report_of(const PoolState& state, PoolPhase phase, const Wish& wish,
                              const ExpectedRequests& expected, Instant now);

}  // namespace podpool
