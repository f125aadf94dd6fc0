#include "budget/owed_places.hpp"

namespace podpool {
namespace {

// After this long a worker has gone on to other work, and has all its time again.
constexpr Duration longest_pause = 1min;

}  // namespace

void OwedPlaces::update(std::span<const PoolDebt> pools, Instant now) {
  std::erase_if(paused_, [&](const Paused& place) { return now - place.since > longest_pause; });
  release(pools, now);
  std::ranges::sort(paused_, {}, &Paused::owed_for);
  for (const auto& [places, count] : pools) {
    for (; places->size() < count && !paused_.empty(); paused_.pop_back()) {
      places->push_back({now, paused_.back().owed_for});
    }
    if (places->size() < count) places->resize(count, {now});
  }
}

void OwedPlaces::release(std::span<const PoolDebt> pools, Instant now) {
  std::vector<std::pair<OwedPlace, std::vector<OwedPlace>*>> surplus;
  std::vector<Instant> kept;
  std::size_t missing = 0;
  for (const auto& [places, count] : pools) {
    if (places->size() > count) std::ranges::sort(*places, {}, &OwedPlace::due_at);
    for (; places->size() > count; places->pop_back()) surplus.emplace_back(places->back(), places);
    for (const OwedPlace& place : *places) kept.push_back(place.due_at());
    missing += count - places->size();
  }
  std::ranges::sort(surplus, {}, [](const auto& entry) { return entry.first.due_at(); });
  std::ranges::sort(kept);
  for (const auto& [place, its_pool] : surplus) {
    if (missing > 0) {
      --missing;
    } else if (!kept.empty() && kept.back() > place.due_at() + OwedPlace::time_to_choose) {
      kept.pop_back();
      its_pool->push_back(place);
      continue;
    }
    paused_.push_back({place.owed_for(now), now});
  }
}

}  // namespace podpool
