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

std::vector<LeaveStep> next_leave_steps(const ReplicasState& state, WallTime now);
/// Returns whether anything changed.
bool take_leave_steps(Intent& intent, const ReplicasState& state, WallTime now);

struct DrainRequest {
  std::vector<std::string> workers;
  std::string node;  // If set, also every worker on this node.
};

struct DrainEffect {
  bool changed = false;
  std::vector<std::string> draining;  // Pod names.
  std::vector<std::string> unknown;
  std::vector<std::string> ambiguous;
};

Result<DrainEffect, Refusal> apply_drain(Intent& intent, const DrainRequest& request,
                                         const ReplicasState& state, Instant now);

/// Drops the records of pods that have left.
void forget_finished_leaves(Intent& intent, const Roster& roster);

}  // namespace podpool
