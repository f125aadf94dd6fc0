#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "control/pool_controller.hpp"
#include "control/pool_finder.hpp"
#include "control/user_pool.hpp"

namespace podpool {

/// All that a leader runs: a controller for each pool, of the configuration or made from a profile,
/// and the budget that they share.
class Fleet {
 public:
  using Pools = std::map<std::string, std::unique_ptr<PoolController>, std::less<>>;

  /// `spec` must outlive it.
  Fleet(Runtime& runtime, Backend& backend, Metrics& metrics, const FleetSpec& spec,
        std::function<std::optional<Trouble>()> lack_of_authority);

  /// After a change of the spec. A pool that is no longer listed keeps its pods and its state.
  void reconfigure();

  /// Authority is back after a lapse.
  void resume();
  void make_pool(const std::string& name, Order order, Secrets secrets,
                 OnAnswer<UserPool::Claim> reply);

  /// With those that are only being claimed, which `find` leaves out.
  [[nodiscard]] const Pools& pools() const { return pools_; }
  [[nodiscard]] PoolController* find(std::string_view name) const;
  /// Null unless the pool was made from a profile.
  [[nodiscard]] UserPool* user_pool(std::string_view name);
  /// Why a pool that `find` does not have may exist all the same.
  [[nodiscard]] std::optional<Trouble> doubt() const { return finder_.doubt(); }
  [[nodiscard]] bool can_make_pools() const { return finder_.has_found_some(); }
  [[nodiscard]] WallTime wall_time() const { return context_.runtime.wall_time(); }
  [[nodiscard]] const BudgetEnforcer& enforcer() const { return enforcer_; }

  [[nodiscard]] CallLimiter<LimitedCaller>& limiter() { return limiter_; }
  /// One for each pool of the configuration, and one for each profile.
  [[nodiscard]] std::vector<PoolSample> samples() const;

 private:
  void start(const PoolSpec& spec, PoolFacts::Source source);
  void on_found(const std::string& name, const Origin& origin);
  void sweep();
  [[nodiscard]] const PoolSpec* configured(std::string_view name) const;

  const FleetSpec& spec_;
  BudgetEnforcer enforcer_;
  CallLimiter<LimitedCaller> limiter_;
  StallDetector stalls_;
  PoolContext context_;
  Pools pools_;
  std::map<std::string, UserPool, std::less<>> user_pools_;
  std::set<std::string> ended_;
  std::map<std::string, PoolCounters, std::less<>> of_past_pools_;  // By profile.
  std::unique_ptr<Alarm> sweep_alarm_;
  PoolFinder finder_;
};

}  // namespace podpool
