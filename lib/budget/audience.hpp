#pragma once

#include <optional>
#include <set>
#include <string>

#include "input/document.hpp"
#include "pool/owner.hpp"

namespace podpool {

/// Whom a profile, a choice or an override is for. With neither list, that is everyone.
struct Audience {
  std::optional<std::set<std::string>> users;
  std::optional<Groups> groups;

  [[nodiscard]] bool includes(const User& user) const;

  bool operator==(const Audience&) const = default;
};

/// From the field's `users` and `groups`. Throws InputError.
Audience read_audience(const Field& field);

}  // namespace podpool
