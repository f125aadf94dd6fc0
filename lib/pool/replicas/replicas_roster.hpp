#pragma once

#include <array>
#include <map>
#include <optional>
#include <tuple>
#include <unordered_map>

#include "pool/intent.hpp"
#include "pool/roster.hpp"

namespace podpool {

/// What a replicas pool has decided of a worker. For most, that is nothing.
struct Verdict {
  std::optional<Leave> leave;
  std::optional<LeaveReason> reason_to_leave;  // As things stand.
  bool stuck = false;  // It has been kept from starting for so long that another variant is due.

  bool operator==(const Verdict&) const = default;
};

/// What a replicas pool adds to the roster: who leaves, and the variants. A worker's `rank` is the
/// number of its variant.
class ReplicasRoster final : public Roster::Observer {
 public:
  struct Counts {
    int recalled = 0;  // Of those that are leaving: their reason has passed, and so may they stay.
    int yielding = 0;  // Of those that are leaving.
    int recallable = 0;  // Of those that are yielding.
    int queued = 0;      // Asked to leave, and waiting for their turn.
  };
  struct VariantCounts {
    int occupying = 0;
    int pending = 0;
  };
  using LeaveOrder = std::tuple<bool, LeaveReason, int, bool, std::uint64_t>;

  [[nodiscard]] const Verdict& verdict(const Worker& worker) const;
  /// Only within `Roster::edit`.
  void set_verdict(const Worker& worker, const Verdict& verdict);

  [[nodiscard]] bool is_recalled(const Worker& worker) const;
  /// It is leaving so that another pool can have its place, and so is not replaced.
  [[nodiscard]] bool is_yielding(const Worker& worker) const;

  /// It is yielding, and could as well stay if another went instead.
  [[nodiscard]] bool is_recallable(const Worker& worker) const;

  [[nodiscard]] const Counts& counts() const { return counts_; }
  [[nodiscard]] const VariantCounts& counts(std::size_t variant) const {
    return by_variant_.at(variant);
  }
  /// Those that stay, but ought to leave, in three lines so that none holds up another: those that
  /// must or were asked to, then the idle ones that could wait, then the busy. Within each, the
  /// most pressing come first; and within each reason, by variant, and the idle before the busy.
  [[nodiscard]] const auto& should_leave() const { return should_leave_; }
  [[nodiscard]] const Roster::Queue& stuck() const { return stuck_; }

 private:
  void index(const Worker& worker, int step) override;
  void on_erased(const Worker& worker) override { verdicts_.erase(worker.serial); }

  std::unordered_map<std::uint64_t, Verdict> verdicts_;  // By serial.
  std::array<std::map<LeaveOrder, const Worker*>, 3> should_leave_;
  Roster::Queue stuck_;
  std::array<VariantCounts, max_variants> by_variant_{};
  Counts counts_;
};

}  // namespace podpool
