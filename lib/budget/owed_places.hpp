#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/time.hpp"

/// A pool owes a place for each pod beyond its share. The time to finish belongs to the place and
/// not to a worker, so that no change of an owner's targets or busy lists can start it anew.
namespace podpool {

struct OwedPlace {
  /// A scheduler knows best which of its workers to give up, and is given this long to choose.
  static constexpr Duration time_to_choose = 3s;

  Instant since;
  Duration before{};  // How long it was owed before that.

  [[nodiscard]] Instant due_at() const { return since - before + time_to_choose; }
  [[nodiscard]] Duration owed_for(Instant now) const { return before + (now - since); }
  /// Of the time to finish, before `since`.
  [[nodiscard]] Duration spent() const { return std::max(Duration(), before - time_to_choose); }
};

/// What one pool owes, and lately did.
struct PoolDebt {
  struct Paused {
    Duration owed_for;
    Instant since;
  };

  std::size_t count = 0;  // What it owes as things now stand.
  std::vector<OwedPlace> places;
  std::vector<Paused> paused;
};

/// Brings the places of one owner's pools to their counts. A pool that owes more goes on from the
/// places that it owed lately. One that owes less is not let off a place for as long as another of
/// these pools has a newer one in its stead.
void update_owed_places(std::span<PoolDebt* const> pools, Instant now);

}  // namespace podpool
