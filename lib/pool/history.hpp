#pragma once

#include <vector>

#include "base/time.hpp"

namespace podpool {

/// A pool's size over the last minutes, as steps: each point holds until the next.
class History {
 public:
  static constexpr Duration span = 15min;
  static constexpr Duration resolution = 1s;

  struct Point {
    Instant since;
    int target = 0;
    int running = 0;
  };

  void record(const Point& point) {
    if (!points_.empty()) {
      Point& last = points_.back();
      if (last.target == point.target && last.running == point.running) return;
      if (point.since - last.since < resolution) {
        last = {last.since, point.target, point.running};
        return;
      }
    }
    points_.push_back(point);
    // The last point from before the span says how the span began.
    while (points_.size() > 1 && points_[1].since <= point.since - span)
      points_.erase(points_.begin());
  }

  [[nodiscard]] const std::vector<Point>& points() const { return points_; }

 private:
  std::vector<Point> points_;
};

}  // namespace podpool
