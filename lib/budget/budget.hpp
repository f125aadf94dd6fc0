#pragma once

#include <optional>
#include <string>

#include "input/document.hpp"
#include "pool/resources.hpp"

namespace podpool {

struct Limits {
  Resources resources = Resources::unlimited();
  int pools = 0;  // Of those that are made from profiles.

  bool operator==(const Limits&) const = default;
};

struct Budget {
  Limits total{.pools = 2000};
  Limits per_user{.pools = 20};

  [[nodiscard]] bool limits_pods() const {
    return total.resources != Resources::unlimited() || per_user.resources != total.resources;
  }
  /// Whether it limits more than their number.
  [[nodiscard]] bool limits_requests() const;
  /// Why not even one pod that requests this much could ever be made.
  [[nodiscard]] std::optional<std::string> rules_out(const Resources& pod, bool for_user) const;

  bool operator==(const Budget&) const = default;
};

/// Throws InputError.
Budget read_budget(const Field& field);

}  // namespace podpool
