#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pool/roster.hpp"

namespace podpool {

/// The workers that a scheduler called busy. It may name pods that the watch has yet to show, and
/// an ambiguous entry protects all that it may mean. Its size follows the pool's, not the caller's.
class BusyList {
 public:
  BusyList() = default;
  /// The entry `*` is every worker that has run, or will.
  BusyList(const std::vector<std::string>& entries, const Roster& roster);

  /// For a list that is in force, but that this process never got. That one may name a pod whose
  /// kubelet has yet to report its start, so for a while this covers every pod that is on a node.
  static BusyList stand_in(Instant now);
  /// When it is to be replaced by `without_pending`, so that a stuck pod is not kept for good.
  [[nodiscard]] Instant pending_until() const { return pending_until_.value_or(never); }
  [[nodiscard]] BusyList without_pending() const;

  void add(const BusyList& other, const Roster& roster);

  [[nodiscard]] bool empty() const { return listed_.empty() && !known_idle_; }
  [[nodiscard]] bool covers(const Worker& worker) const;
  bool operator==(const BusyList&) const = default;

 private:
  using Hashes = std::vector<std::size_t>;  // Sorted. A collision can only protect one too many.

  Hashes listed_;  // Of names and IPs.
  // Set if the entries are not all kept. Then a worker that has run is busy unless it is here.
  std::optional<Hashes> known_idle_;
  std::optional<Instant> pending_until_;
};

}  // namespace podpool
