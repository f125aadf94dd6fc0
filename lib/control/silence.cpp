#include "control/silence.hpp"

#include <algorithm>

namespace podpool {
namespace {

constexpr Duration tick_interval = 1s;
constexpr Duration shortest_stall = 2s;

}  // namespace

StallDetector::StallDetector(Runtime& runtime)
    : runtime_(runtime), last_tick_(runtime.now()), alarm_(runtime.make_alarm([this] { tick(); })) {
  tick();
}

/// It does not wait for the tick, which after a stall may come last.
Instant StallDetector::last_stall() {
  const Instant now = runtime_.now();
  if (now > last_tick_ + tick_interval + shortest_stall) last_stall_ = last_tick_ = now;
  return last_stall_;
}

void StallDetector::tick() {
  last_stall();
  last_tick_ = runtime_.now();
  alarm_->ring_by(last_tick_ + tick_interval);
}

Outages::Outages(Runtime& runtime, StallDetector& stalls, std::function<bool()> is_under_way)
    : runtime_(runtime),
      stalls_(stalls),
      is_under_way_(std::move(is_under_way)),
      noted_at_(now()) {}

Instant Outages::last() const {
  return is_under_way_() ? now() : std::max(noted_at_, stalls_.last_stall());
}

Duration SilenceTimer::silence() const {
  const Instant since = silent_since();
  return outages_.now() - since;
}

}  // namespace podpool
