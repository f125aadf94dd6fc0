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

/// The places of one pool, and how many it owes as things now stand.
struct PoolDebt {
  std::vector<OwedPlace>* places;
  std::size_t count;
};

/// Keeps the places of one owner's pools.
class OwedPlaces {
 public:
  /// A pool that owes more goes on from places that were owed lately. A pool that owes less is not
  /// let off an old place for as long as another has a newer one in its stead.
  void update(std::span<const PoolDebt> pools, Instant now);

 private:
  struct Paused {
    Duration owed_for;
    Instant since;
  };

  void release(std::span<const PoolDebt> pools, Instant now);

  std::vector<Paused> paused_;
};

}  // namespace podpool
