#pragma once

#include "control/pod_set.hpp"
#include "pool/spare.hpp"

namespace podpool {

/// Keeps the placeholders of one pool or profile.
class Placeholders final : private PodSet::Client {
 public:
  Placeholders(PoolContext& context, PoolSpec spec);

  /// The name and the namespace must stay.
  void reconfigure(PoolSpec spec);
  /// Its pool or profile no longer has `spare`.
  void wind_down();
  void note_use() { used_at_ = context_.runtime.now(); }
  void set_room(RoomIs room);
  /// False if it has nothing to give up.
  bool give_up_room_for(const Resources& requests);

  [[nodiscard]] const PoolSpec& spec() const { return spec_; }
  [[nodiscard]] SpareStatus status() const;
  [[nodiscard]] bool writing() const { return pods_.writing(); }
  /// It was wound down, and has no pods left that it could delete.
  [[nodiscard]] bool is_over() const;

 private:
  void run_pass_by(Instant when) override { alarm_->ring_by(when); }
  void on_listed() override;
  void on_watch_restored() override {}
  [[nodiscard]] bool may_act() const override { return !context_.lack_of_authority(); }
  [[nodiscard]] bool may_create(const Plan::Create& create) const override;
  [[nodiscard]] bool may_delete(const Worker& /*victim*/) const override { return true; }
  void fill_in(const Plan::Create& /*create*/, PodWriter::Creation& /*creation*/) const override {}

  [[nodiscard]] Instant wanted_until() const;
  void run_pass();

  PoolContext& context_;
  PoolSpec spec_;
  SpareState state_{spec_.policy};
  PoolReporter reporter_{spec_.name, nullptr};
  SpareOrders orders_;
  std::optional<Instant> used_at_;
  std::unique_ptr<Alarm> alarm_;
  PodSet pods_{context_, spec_, state_, reporter_, *this};
};

}  // namespace podpool
