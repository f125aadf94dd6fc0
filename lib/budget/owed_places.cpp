#include "budget/owed_places.hpp"

namespace podpool {
namespace {

// After this long a worker has gone on to other work, and has all its time again.
constexpr Duration longest_pause = 1min;

void take_up(PoolDebt& pool, Instant now) {
  std::erase_if(pool.paused, [&](const auto& place) { return now - place.since > longest_pause; });
  std::ranges::sort(pool.paused, {}, &PoolDebt::Paused::owed_for);
  for (; pool.places.size() < pool.count && !pool.paused.empty(); pool.paused.pop_back()) {
    pool.places.push_back({now, pool.paused.back().owed_for});
  }
  pool.places.resize(pool.count, {now});
}

}  // namespace

void update_owed_places(std::span<PoolDebt* const> pools, Instant now) {
  std::vector<std::pair<OwedPlace, PoolDebt*>> surplus;
  std::vector<Instant> kept;
  for (PoolDebt* pool : pools) {
    std::vector<OwedPlace>& places = pool->places;
    if (places.size() < pool->count) take_up(*pool, now);
    if (places.size() > pool->count) std::ranges::sort(places, {}, &OwedPlace::due_at);
    for (; places.size() > pool->count; places.pop_back())
      surplus.emplace_back(places.back(), pool);
    for (const OwedPlace& place : places) kept.push_back(place.due_at());
  }
  std::ranges::sort(surplus, {}, [](const auto& entry) { return entry.first.due_at(); });
  std::ranges::sort(kept);
  for (const auto& [place, pool] : surplus) {
    if (!kept.empty() && kept.back() > place.due_at()) {
      kept.pop_back();
      pool->places.push_back(place);
    } else {
      pool->paused.push_back({place.owed_for(now), now});
    }
  }
}

}  // namespace podpool
