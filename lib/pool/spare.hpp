#pragma once

#include <set>
#include <string>
#include <vector>

#include "pool/plan.hpp"

/// Placeholders: pods that do nothing but hold room on a node until a worker needs it.
namespace podpool {

/// Placeholders that keep ending at once are made ever more slowly.
class SpareState final : public PoolState {
 public:
  using PoolState::PoolState;

 private:
  [[nodiscard]] bool replaces(const Worker& /*worker*/) const override { return true; }
};

/// Whether workers and schedulers have the room that they need.
enum class RoomIs : std::uint8_t { unknown, awaited, enough };

struct SpareOrders {
  int wanted = 0;
  RoomIs room = RoomIs::unknown;
  std::set<std::string> given_up;  // By pod name.
};

struct SpareStatus {
  int wanted = 0;
  int placed = 0;   // They have a node.
  int waiting = 0;  // For one.
  std::optional<Trouble> trouble;
};

/// Up to `most` of the pods for which the scheduler finds some node too full.
std::vector<const Worker*> short_of_room(const Roster& roster, std::size_t most);

/// The placeholders whose room should do for such a pod: as many as it is larger, from one node if
/// that can be.
std::vector<std::string> room_for(const Resources& requests, const Roster& placeholders,
                                  const std::set<std::string>& given_up);

Plan plan_spare(const PoolState& state, const SpareOrders& orders, Instant now);

}  // namespace podpool
