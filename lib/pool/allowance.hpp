#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "pool/resources.hpp"

namespace podpool {

/// What the budget leaves to one pool, as of its latest pass.
struct Allowance {
  enum class Kind : std::uint8_t {
    unlimited,
    undecided,  // Its share is yet to follow its wish.
    decided,
  };

  Kind kind = Kind::unlimited;
  std::optional<int> share;  // The pods that it may keep, if it could use more.
  int new_pods = std::numeric_limits<int>::max();
  Resources room = Resources::unlimited();  // For the new pods.
  /// One for each place that it must give up now, the oldest first: how much of the time to finish
  /// was spent on that place before.
  std::vector<Duration> places_owed;
  int below_share = 0;  // The pods of its fair share that others' pods keep it from.
  std::string why;      // Empty unless the budget holds the pool back.
};

}  // namespace podpool
