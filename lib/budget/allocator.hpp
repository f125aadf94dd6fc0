#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "budget/budget.hpp"

/// Divides the budget between pools, by dominant resource: each next pod goes to the owner who has
/// the smallest part of the resource that they use most of, and within that owner likewise.
namespace podpool {

struct Owner {
  enum class Kind : std::uint8_t {
    configuration,  // Each of its pools is an owner, named for the pool.
    nobody,         // All the pools that callers with no user name have made.
    user,
  };

  Kind kind = Kind::configuration;
  std::string name;

  auto operator<=>(const Owner&) const = default;
};

/// A pool's call on the budget, in pods. No pool gets any of a later tier while another could
/// have one of an earlier.
struct Demand {
  int floor = 0;   // A configured pool's `min`, or what cannot be taken back.
  int wanted = 0;  // Its target.
  int useful = 0;  // With replacements that overlap, and workers that linger.
  Resources pod{1, 0, 0, 0};

  bool operator==(const Demand&) const = default;
};

struct Bid {
  const Owner* owner = nullptr;
  Demand demand;
  int held = 0;  // Its last share. Ties go to those who hold, so that steady demand moves nothing.
};

/// The limit that a pod would pass.
struct Bound {
  enum class Scope : std::uint8_t { total, per_user };

  Scope scope = Scope::total;
  Resource resource = Resource::pods;

  bool operator==(const Bound&) const = default;
};

struct Share {
  int pods = 0;
  std::optional<Bound> bound;  // Set if it could use more.

  bool operator==(const Share&) const = default;
};

/// One share for each bid. An owner's bids must stand together. Last ties go to the earlier bid.
std::vector<Share> allocate(const Budget& budget, std::span<const Bid> bids);

/// What keeps `more` from being added to what is used in all, and by its owner.
std::optional<Bound> bound_on(const Budget& budget, const Owner& owner, const Resources& more,
                              const Resources& in_all, const Resources& by_owner);

/// How many such pods can be added.
int pods_that_fit(const Budget& budget, const Owner& owner, const Resources& pod,
                  const Resources& in_all, const Resources& by_owner);

}  // namespace podpool
