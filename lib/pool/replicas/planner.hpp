#pragma once

#include "pool/plan.hpp"
#include "pool/replicas/replicas_state.hpp"

namespace podpool {

/// The next steps towards the target. `coming_target` is one that is still being stored: the pool
/// takes no step that it would have to undo.
Plan plan_replicas(const ReplicasState& state, int coming_target, Instant now);

/// Asked again at the last moment.
bool create_still_wanted(const ReplicasState& state, const Plan::Create& create);
bool delete_still_wanted(const ReplicasState& state, const Worker& worker);

}  // namespace podpool
