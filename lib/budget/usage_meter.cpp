#include "budget/usage_meter.hpp"

#include <algorithm>
#include <utility>

namespace podpool {
namespace {

Used used_in(Duration span, const Resources& requested) {
  const double seconds = to_seconds(span);
  return {{seconds * requested[Resource::pods], seconds * requested.in_units(Resource::cpu),
           seconds * requested[Resource::memory] / (1U << 30U),
           seconds * requested[Resource::gpu]}};
}

}  // namespace

const UsageByDay& UsageMeter::read() {
  for (auto& [key, rate] : rates_) settle(key, rate);
  return used_;
}

UsageByDay UsageMeter::take() {
  read();
  return std::exchange(used_, {});
}

void UsageMeter::change(const UsageKey& key, const Resources& difference) {
  const auto entry = rates_.try_emplace(key, Rate{.since = runtime_.now()}).first;
  Rate& rate = entry->second;
  settle(key, rate);
  rate.requested += difference;
  rate.requested.raise_to({});  // Sums of absurd requests are not exact.
  if (rate.requested[Resource::pods] == 0) rates_.erase(entry);
}

/// The wall clock only says which day it was, so a step of it adds no time and takes none.
void UsageMeter::settle(const UsageKey& key, Rate& rate) {
  const Instant now = runtime_.now();
  const WallTime end = runtime_.wall_time();
  WallTime from = end - (now - std::exchange(rate.since, now));
  while (from < end && rate.requested[Resource::pods] > 0) {
    const Day day = day_of(from);
    const WallTime to = std::min<WallTime>(end, day + std::chrono::days(1));
    used_[day][key] += used_in(to - from, rate.requested);
    from = to;
  }
  while (used_.size() > most_days) used_.erase(used_.begin());
}

}  // namespace podpool
