#include "budget/lasting_wish.hpp"

#include <algorithm>
#include <functional>

namespace podpool {
namespace {

constexpr Duration window = 2 * LastingWish::patience;
// Bounds the steps that are kept, however often the target changes.
constexpr Duration shortest_step = 50ms;

}  // namespace

void LastingWish::record(int target, Instant now) {
  if (steps_.empty()) return steps_.push_back({now - window, target});
  if (steps_.back().target == target) return;
  if (now - steps_.back().since < shortest_step) {
    steps_.back().target = target;
    return;
  }
  steps_.push_back({now, target});
  while (steps_[1].since <= now - window) steps_.erase(steps_.begin());
}

int LastingWish::at(Instant now) const {
  if (steps_.empty()) return 0;
  const Step& latest = steps_.back();
  if (now - latest.since >= patience) return latest.target;

  std::vector<std::pair<int, Duration>> spans;
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    const Instant end = i + 1 < steps_.size() ? steps_[i + 1].since : now;
    spans.emplace_back(steps_[i].target,
                       std::max(Duration(), end - std::max(steps_[i].since, now - window)));
  }
  std::ranges::sort(spans, std::greater());
  Duration at_least_this_high{};
  for (const auto& [target, span] : spans) {
    at_least_this_high += span;
    if (at_least_this_high >= patience) return std::min(target, latest.target);
  }
  return 0;
}

}  // namespace podpool
