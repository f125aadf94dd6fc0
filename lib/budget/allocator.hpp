#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "budget/budget.hpp"
#include "pool/owner.hpp"

/// Divides the budget between pools, by dominant resource: each next pod goes to the owner who has
/// the smallest part of the resource that they use most of, for their weight, and within that owner
/// likewise.
namespace podpool {

/// How many pods a pool would have, if those of each tier were granted. No pool gets any of a later
/// tier while another could have one of an earlier.
struct Tiers {
  int min = 0;     // Of a configured pool, or a scheduler that has its pod.
  int fixed = 0;   // What cannot be taken back.
  int target = 0;  // As far as that has lasted, or has its pods.
  int useful = 0;  // With replacements that overlap, and workers that linger.
  int fresh = 0;   // With what it has only just asked for, which so takes nothing from others.
  int spare = 0;

  bool operator==(const Tiers&) const = default;
};

/// What a pool's pods request.
struct PodCosts {
  Resources next{1, 0, 0, 0};
  Resources present;  // The sum of its live pods.

  /// Of that many pods. Which would go is not known, so those that it has count as alike.
  [[nodiscard]] Resources of(int pods) const;

  bool operator==(const PodCosts&) const = default;
};

/// What sets a scheduler's bid apart. It is of no use without a worker.
struct SchedulerBid {
  Resources worker;
  std::uint64_t place = 0;  // In the line of those that wait.

  bool operator==(const SchedulerBid&) const = default;
};

struct Bid {
  const Owner* owner = nullptr;
  Tiers tiers;
  PodCosts costs;
  int held = 0;  // Its last share. Ties go to those who hold, so that steady demand moves nothing.
  OwnerTerms terms;  // The same in all of an owner's bids.
  std::optional<SchedulerBid> scheduler;
};

/// The limit that a pod would pass.
struct Bound {
  enum class Scope : std::uint8_t { total, per_user };

  Scope scope = Scope::total;
  Resource resource = Resource::pods;
  bool is_by_schedulers = false;  // Those that there are, with a worker for each.

  bool operator==(const Bound&) const = default;
};

struct Share {
  int pods = 0;
  std::optional<Bound> bound;  // Set if it could use more.

  bool operator==(const Share&) const = default;
};

/// One share for each bid. An owner's bids must stand together. Last ties go to the earlier bid.
/// A new scheduler gets none unless all schedulers can have a worker each.
std::vector<Share> allocate(const Budget& budget, std::span<const Bid> bids);

}  // namespace podpool
