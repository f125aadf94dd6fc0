#pragma once

#include "control/pool_controller.hpp"
#include "pool/replicas/leaving.hpp"
#include "pool/replicas/requests.hpp"

namespace podpool {

/// Runs a pool of alike workers, and takes its scale calls.
class ReplicasController final : public PoolController {
 public:
  ReplicasController(PoolContext& context, const PoolSpec& spec);
  ~ReplicasController() override { turn_callers_away(); }

  void scale(ScaleRequest request, Reply<ScaleEffect> reply);
  void drain(DrainRequest request, Reply<DrainEffect> reply);

 private:
  [[nodiscard]] Intent first_intent() const override;
  void complete(PoolStatus& status) const override;
  void on_started() override;
  void on_resumed() override;
  void forget_busy_list() override { state_.set_busy({}); }
  void on_intent_changed(Source source) override;
  Instant store_own_changes(Instant now) override;
  [[nodiscard]] int target() const override;
  [[nodiscard]] Demand demand() const override;
  [[nodiscard]] Trouble obstacle(const Health& health) const override;
  [[nodiscard]] Plan plan(Instant now) const override;
  [[nodiscard]] bool still_wanted(const Plan::Create& create) const override;
  [[nodiscard]] bool still_wanted(const Worker& victim) const override;

  [[nodiscard]] Duration silence_of_holder(const Intent& intent) const;
  [[nodiscard]] Admission admission(const ScaleRequest& request, const Intent& intent) const;
  Result<ScaleEffect, Refusal> apply(const ScaleRequest& request, Intent& staged);
  void note_holder_alive(const ScaleRequest& request, const Intent& intent);
  Instant expire_ttl(Instant now);
  void start_listening();
  void renew_ttl();

  ReplicasState& state_;
  Instant last_call_;        // The TTL runs from here.
  Instant listening_since_;  // Silence before this may have been our own deafness.
  std::pair<std::string, Instant> holder_heard_;  // Who, and when.
  std::uint64_t busy_lists_received_ = 0;
  bool busy_list_known_ = false;
  bool ttl_ran_out_ = false;
};

}  // namespace podpool
