#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pool/intent.hpp"
#include "pool/pool_state.hpp"

namespace podpool {

struct Plan {
  struct Create {
    std::string name;  // Empty for a new worker, whose name is yet to be drawn.
    std::string block_id;
  };
  struct Delete {
    const Worker* worker = nullptr;
    DeleteReason reason = DeleteReason::shrink;
    /// The pod must be as we last saw it, because it may have started and taken work since.
    bool only_if_unchanged = false;
  };

  std::vector<Create> creates;
  std::vector<Delete> deletes;
  bool relist = false;
  Instant next_pass = never;  // If no event comes sooner.
};

struct PlanLimits {
  int room = Pacer::max_window;  // This pool's share of the daemon's writes.
  /// A target that is still being stored. The pool takes no step that it would have to undo.
  std::optional<int> coming_target;
};

/// The next steps for a pool. Its cost follows the size of the plan, not that of the pool.
Plan plan_pool(const PoolState& state, const Intent& intent, const PlanLimits& limits, Instant now);

/// Asked again at the last moment, since connecting takes time in which requests can arrive.
bool create_still_wanted(const PoolState& state, const Intent& intent, const Plan::Create& create);
bool delete_still_wanted(const PoolState& state, const Worker& worker);

}  // namespace podpool
