#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pool/demand_status.hpp"
#include "pool/scheduler.hpp"
#include "pool/spare.hpp"

namespace podpool {

struct Shortfall {
  Reason reason = Reason::starting;
  int workers = 0;
  std::string message;
};

/// What keeps the controller from its work, beyond what PoolState knows.
struct Health {
  std::optional<Trouble> hold;  // The pool is not acted on at all.
  std::optional<Trouble> watch;
  std::optional<Trouble> store;
};

/// The scheduler whose hold is in force.
struct Holder {
  std::string caller;
  Duration silence{};
};

struct Leaver {
  std::string name;
  Leave leave;
};

struct VariantStatus {
  std::string_view name;
  int max = 0;
  int workers = 0;
  std::optional<Trouble> lack;  // Why it last had no room, until it has.
};

struct SchedulerStatus {
  SchedulerPhase phase = SchedulerPhase::waiting;
  std::string reason;  // Why it does not run, or how it ended.
  std::string message;
};

struct PoolStatus {
  int target = 0;
  Roster::Counts counts;
  std::vector<Shortfall> shortfall;  // Adds up to max(0, target - running).
  std::vector<Leaver> leaving;
  Duration idle{};  // How long it has had no work.
  int queued_to_leave = 0;
  int busy_terminating = 0;  // Evicted, and working on.
  int failed_blocks = 0;     // Of those that are remembered.
  int below_share = 0;       // Pods of its fair share for which there is no room.
  int unclear_probes = 0;    // Workers that count as busy for want of a clear answer.
  std::vector<VariantStatus> variants;
  std::optional<LastFigure> figure;
  std::optional<DemandFailure> demand_failure;
  std::optional<Holder> holder;
  std::optional<SpareStatus> spare;  // Its own, or its profile's.
  std::optional<SchedulerStatus> scheduler;
  std::optional<Trouble> problem;
  bool held = false;
  bool failing = false;  // Its workers keep failing.
};

/// Why the workers that have no pod yet have none. `ceiling` is how many pods there may be.
Trouble obstacle_to_growth(const PoolState& state, int ceiling, const Health& health);

PoolStatus status_of(const PoolState& state, int target, const Health& health,
                     const Trouble& obstacle);

}  // namespace podpool
