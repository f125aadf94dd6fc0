#pragma once

#include <algorithm>
#include <cstdint>

#include "base/time.hpp"

namespace podpool {

/// Pauses that double up to a ceiling. Jitter only shortens them, so the ceiling holds.
class Backoff {
 public:
  Backoff(Duration first, Duration longest) : first_(first), longest_(longest), next_(first) {}

  Duration next(std::uint64_t random) {
    const Duration pause = next_;
    next_ = std::min(next_ * 2, longest_);
    return pause - pause * static_cast<int>(random % 20) / 100;
  }

  void reset() { next_ = first_; }

 private:
  Duration first_;
  Duration longest_;
  Duration next_;
};

}  // namespace podpool
