#pragma once

#include <vector>

#include "base/time.hpp"

namespace podpool {

/// The part of a pool's target for which other pools' workers are taken back: what it has asked for
/// during half of the last few seconds. So a blip takes nothing, and a dip loses nothing.
class LastingWish {
 public:
  static constexpr Duration patience = 3s;

  /// The first target counts as having always stood, as one from before a restart has.
  void record(int target, Instant now);
  /// At most the present target.
  [[nodiscard]] int at(Instant now) const;

 private:
  struct Step {
    Instant since;
    int target = 0;
  };

  std::vector<Step> steps_;
};

}  // namespace podpool
