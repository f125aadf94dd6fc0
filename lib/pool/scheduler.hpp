#pragma once

#include <array>
#include <optional>
#include <string>

#include "pool/plan.hpp"

/// The one scheduler that a pool may host. To podpool it is a pod with an address.
namespace podpool {

enum class SchedulerPhase : std::uint8_t {
  waiting,  // It has no pod yet.
  pending,
  running,  // Its address is stored.
  ended,
};

inline constexpr auto scheduler_phase_names =
    std::to_array<std::string_view>({"waiting", "pending", "running", "ended"});

inline std::string_view name_of(SchedulerPhase phase) {
  return scheduler_phase_names.at(static_cast<std::size_t>(phase));
}

/// Schedulers that keep ending at once are made ever more slowly.
class SchedulerState final : public PoolState {
 public:
  using PoolState::PoolState;

 private:
  [[nodiscard]] bool replaces(const Worker& /*worker*/) const override { return true; }
};

struct SchedulerView {
  SchedulerPhase phase = SchedulerPhase::waiting;
  const Worker* pod = nullptr;
  std::optional<Failure> end;  // Set once it has ended, even if it ended well.
};

SchedulerView view_scheduler(const SchedulerRecord& record, const PoolState& state,
                             const Moment& at);

/// Why a user's pool ends with a scheduler that ended so.
Ending ending_for(const Failure& end);

/// Drops what a scheduler that has ended had said of the work that it held.
void forget_scheduler_calls(Intent& intent);

/// Makes the pod that the record names, once no other is left. That one it never deletes.
Plan plan_scheduler(const SchedulerRecord& record, const PoolState& state, Instant now);

}  // namespace podpool
