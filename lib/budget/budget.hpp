#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "budget/audience.hpp"
#include "input/document.hpp"
#include "pool/resources.hpp"

namespace podpool {

struct Limits {
  Resources resources = Resources::unlimited();
  int pools = 0;  // Of those that are made from profiles.

  bool operator==(const Limits&) const = default;
};

/// What holds for one owner.
struct OwnerTerms {
  double weight = 1;
  Limits limits{.pools = std::numeric_limits<int>::max()};

  bool operator==(const OwnerTerms&) const = default;
};

struct Override {
  Audience audience;
  OwnerTerms terms;

  bool operator==(const Override&) const = default;
};

struct Budget {
  Limits total{.pools = 2000};
  Limits per_user{.pools = 20};
  std::vector<Override> overrides;

  /// Only a user has limits of their own, or another weight than 1.
  [[nodiscard]] OwnerTerms terms_of(const User& user) const;
  [[nodiscard]] bool limits(Resource resource) const;
  [[nodiscard]] bool limits_pods() const { return limits(Resource::pods) || limits_requests(); }
  /// Whether it limits more than their number.
  [[nodiscard]] bool limits_requests() const;
  /// Why not even one pod, or a scheduler with one, that requests this much could ever be made.
  [[nodiscard]] std::optional<std::string> rules_out(const Resources& pod,
                                                     const OwnerTerms& terms = {}) const;

  bool operator==(const Budget&) const = default;
};

/// Throws InputError.
Budget read_budget(const Field& field);

}  // namespace podpool
