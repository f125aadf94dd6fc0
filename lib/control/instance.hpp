#pragma once

#include <optional>
#include <string>

#include "control/fleet.hpp"
#include "election/elector.hpp"
#include "election/routing.hpp"

namespace podpool {

/// One copy of the daemon: its part in the election, and the pools while it leads.
class Instance {
 public:
  Instance(Runtime& runtime, Backend& backend, Metrics& metrics, FleetSpec spec);

  /// Call one of these two, once.
  void lead_alone();
  void compete(LeaseStore& store, std::string identity, LeaderAddress address,
               Duration lease_duration);

  void configure(FleetSpec spec);
  void set_address(LeaderAddress address);

  /// It has the controllers, though its lease may have lapsed.
  [[nodiscard]] bool leading() const { return fleet_.has_value(); }
  [[nodiscard]] std::optional<Trouble> lack_of_authority() const;
  /// That, or why some pools are not known yet.
  [[nodiscard]] std::optional<Trouble> why_not_serving() const;
  [[nodiscard]] const LeaderAddress* other_leader() const;
  /// For a request about no pool, about one, to make one, and about all.
  [[nodiscard]] Leadership leadership() const;
  [[nodiscard]] Leadership leadership_of(std::string_view pool) const;
  [[nodiscard]] Leadership leadership_for_new(std::string_view pool) const;
  [[nodiscard]] Leadership leadership_of_all() const;
  /// Empty if requests can be served, here or by the leader.
  [[nodiscard]] std::optional<std::string> why_not_ready() const;

  [[nodiscard]] const FleetSpec& spec() const { return spec_; }
  /// Null unless it leads.
  [[nodiscard]] Fleet* fleet() { return fleet_ ? &*fleet_ : nullptr; }
  [[nodiscard]] const Fleet::Pools& pools() const;
  [[nodiscard]] PoolController* find(std::string_view name) const;

  /// In the Prometheus text format.
  [[nodiscard]] std::string render_metrics() const;

  /// Stopping takes two steps, with a wait for `writing` to end between them, so that the next
  /// leader's list has all of this one's pods.
  void stop_writing();
  [[nodiscard]] bool stopping() const { return stopping_; }
  [[nodiscard]] bool writing() const;
  void resign();
  [[nodiscard]] bool resigned() const { return !elector_ || elector_->resigned(); }

 private:
  void on_election(Elector::Change change);
  [[nodiscard]] bool pools_are_writing() const;

  Runtime& runtime_;
  Backend& backend_;
  Metrics& metrics_;
  FleetSpec spec_;
  std::optional<Elector> elector_;
  Instant set_up_at_;
  bool stopping_ = false;
  std::optional<Fleet> fleet_;
};

}  // namespace podpool
