#pragma once

#include <compare>
#include <cstdint>
#include <set>
#include <string>

namespace podpool {

/// Among whom the budget, and all else that is scarce, is shared.
struct Owner {
  enum class Kind : std::uint8_t {
    configuration,  // Each of its pools is an owner, named for the pool.
    nobody,         // All the pools that callers with no user name have made.
    user,
    spare,  // All placeholders.
  };

  Kind kind = Kind::configuration;
  std::string name;

  auto operator<=>(const Owner&) const = default;
};

using Groups = std::set<std::string>;

struct User {
  std::string name;  // Empty for an operator.
  Groups groups;
};

}  // namespace podpool
