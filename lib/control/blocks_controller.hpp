#pragma once

#include "control/pool_controller.hpp"

namespace podpool {

/// Runs a pool of one-off pods, and takes the blocks for it.
class BlocksController final : public PoolController, public BlockRequests {
 public:
  BlocksController(PoolContext& context, const PoolSpec& spec, PoolFacts::Source source)
      : PoolController(context, spec, source, std::make_unique<PoolState>(spec.policy)) {}
  ~BlocksController() override { turn_callers_away(); }

  [[nodiscard]] BlockRequests* block_requests() override { return this; }
  void submit_block(std::string id, std::string command, std::optional<BlockLease> lease,
                    OnAnswer<BlockView> reply) override;
  void cancel_block(std::string id, OnAnswer<BlockView> reply) override;
  int renew_lease(const std::string& name) override;
  [[nodiscard]] Result<BlockView, Refusal> block(const std::string& id) const override;
  [[nodiscard]] std::vector<BlockView> blocks() const override;

  [[nodiscard]] bool is_working() const override { return target() > 0; }

 private:
  void complete(PoolStatus& status) const override;
  Instant store_own_changes(Instant now) override;
  Instant expire_leases();
  [[nodiscard]] std::string new_pod_name() const;
  bool record_progress(Intent& staged) const;
  [[nodiscard]] int target() const override { return unfinished_block_count(intent()); }
  [[nodiscard]] Wish wish() const override;
  [[nodiscard]] Trouble obstacle(const Health& health) const override;
  [[nodiscard]] Plan plan(Instant now) const override;
  [[nodiscard]] bool still_wanted(const Plan::Create& create) const override;
  [[nodiscard]] bool still_wanted(const Worker& victim) const override {
    return may_still_delete(victim);
  }

  void change_block(std::string id, std::function<Result<bool, Refusal>(Intent&)> apply,
                    OnAnswer<BlockView> reply);

  std::map<std::string, SilenceTimer> lease_timers_;
};

}  // namespace podpool
