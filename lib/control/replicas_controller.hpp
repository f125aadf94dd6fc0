#pragma once

#include "control/busy_prober.hpp"
#include "control/demand_poller.hpp"
#include "control/pool_controller.hpp"

namespace podpool {

/// Runs a pool of alike workers, and takes its scale calls.
class ReplicasController final : public PoolController, public ScaleRequests {
 public:
  ReplicasController(PoolContext& context, const PoolSpec& spec, PoolFacts::Source source);
  ~ReplicasController() override { turn_callers_away(); }

  [[nodiscard]] ScaleRequests* scale_requests() override { return this; }
  void scale(ScaleRequest request, OnAnswer<ScaleEffect> reply) override;
  void drain(DrainRequest request, OnAnswer<DrainEffect> reply) override;

  [[nodiscard]] bool is_working() const override;
  [[nodiscard]] bool has_demand() const override;
  WorkSearch search_for_work() override;

 private:
  [[nodiscard]] Intent first_intent() const override;
  void complete(PoolStatus& status) const override;
  void on_started() override;
  void on_reconfigured() override;
  void give_up_work() override;
  void on_intent_changed(Writer writer) override;
  Instant store_own_changes(Instant now) override;
  [[nodiscard]] int target() const override;
  [[nodiscard]] Wish wish() const override;
  [[nodiscard]] Trouble obstacle(const Health& health) const override;
  [[nodiscard]] Plan plan(Instant now) const override;
  void hold_back(Plan& plan) override;
  [[nodiscard]] bool still_wanted(const Plan::Create& create) const override;
  [[nodiscard]] bool still_wanted(const Worker& victim) const override;

  [[nodiscard]] Duration silence_of_holder(const Intent& intent) const;
  [[nodiscard]] Admission admission(const ScaleRequest& request, const Intent& intent) const;
  Result<ScaleEffect, Refusal> apply(const ScaleRequest& request, Intent& staged);
  void note_holder_alive(const ScaleRequest& request, const Intent& intent);
  [[nodiscard]] std::optional<int> target_by_demand(const Intent& intent) const;
  Instant expire_ttl();
  void protect_for_scheduler();
  void renew_ttl();

  ReplicasState& state_;
  std::unique_ptr<DemandPoller> poller_;
  std::unique_ptr<BusyProber> prober_;
  std::string schedulers_problem_;
  SilenceTimer ttl_timer_{outages()};
  SilenceTimer hold_timer_{outages()};
  std::string last_holder_heard_;  // Whose silence that is.
  std::uint64_t busy_lists_received_ = 0;
  bool busy_list_known_ = false;
  bool protects_for_scheduler_ = false;
  bool ttl_ran_out_ = false;
};

}  // namespace podpool
