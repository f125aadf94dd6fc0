#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "pool/refusal.hpp"
#include "pool/replicas/replicas_state.hpp"

/// Which workers leave, and when. Each step is stored before it takes effect.
namespace podpool {

struct LeaveStep {
  const Worker* worker = nullptr;
  std::optional<Leave> leave;  // Empty if it stays after all.
};

/// With those that await the answer to a busy probe, and without.
std::vector<LeaveStep> planned_leave_steps(const ReplicasState& state, WallTime now);
std::vector<LeaveStep> next_leave_steps(const ReplicasState& state, WallTime now);
/// Returns whether anything changed.
bool take_leave_steps(Intent& intent, const ReplicasState& state, WallTime now);

/// Drops the records of pods that have left.
void forget_finished_leaves(Intent& intent, const Roster& roster);

}  // namespace podpool
