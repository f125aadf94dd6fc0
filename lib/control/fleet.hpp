#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "control/ended_pools.hpp"
#include "control/pool_controller.hpp"
#include "control/pool_finder.hpp"
#include "control/spare_room.hpp"
#include "control/timings_keeper.hpp"
#include "control/usage_reader.hpp"
#include "control/user_pool.hpp"

namespace podpool {

/// All that a leader runs: a controller for each pool, of the configuration or made from a profile,
/// and the budget that they share.
class Fleet {
 public:
  using Pools = SpareRoom::Pools;

  /// `spec` must outlive it.
  Fleet(Runtime& runtime, Backend& backend, Metrics& metrics, const FleetSpec& spec,
        std::function<std::optional<Trouble>()> lack_of_authority);

  /// After a change of the spec. A pool that is no longer listed keeps its pods and its state.
  void reconfigure();

  /// Authority is back after a lapse.
  void resume();
  void make_pool(const std::string& name, Order order, Secrets secrets,
                 OnAnswer<UserPool::Claim> reply);

  /// The hub has said that this user has these groups.
  void set_hub_groups(const std::string& user, const Groups& groups);
  /// With the groups that are known of that name.
  [[nodiscard]] User user(const std::string& name) const;
  [[nodiscard]] const EndedPools& ended_pools() const { return ended_pools_; }

  /// With those that are only being claimed, which `find` leaves out.
  [[nodiscard]] const Pools& pools() const { return pools_; }
  [[nodiscard]] PoolController* find(std::string_view name) const;
  /// Null unless the pool was made from a profile.
  [[nodiscard]] UserPool* user_pool(std::string_view name);
  /// Why a pool that `find` does not have may exist all the same.
  [[nodiscard]] std::optional<Trouble> doubt() const { return finder_.doubt(); }
  [[nodiscard]] bool can_make_pools() const { return finder_.has_found_some(); }
  [[nodiscard]] WallTime wall_time() const { return context_.runtime.wall_time(); }
  [[nodiscard]] std::uint64_t random() { return context_.runtime.random(); }
  [[nodiscard]] const BudgetEnforcer& enforcer() const { return enforcer_; }
  [[nodiscard]] UsageRecorder& usage_recorder() { return usage_recorder_; }
  [[nodiscard]] UsageReader& usage_reader() { return usage_reader_; }
  [[nodiscard]] TimingsKeeper& timings() { return timings_; }
  [[nodiscard]] const SpareRoom& spare() const { return spare_; }
  /// Of what belongs to no pool.
  [[nodiscard]] bool writing() const { return usage_recorder_.writing() || spare_.writing(); }

  [[nodiscard]] CallLimiter<LimitedCaller>& limiter() { return limiter_; }
  /// One for each pool of the configuration, and one for each profile.
  [[nodiscard]] std::vector<PoolSample> samples() const;

 private:
  void start(const PoolSpec& spec, PoolFacts::Source source);
  void on_found(const std::string& name, Origin origin);
  void on_ended(const PoolController& pool);
  void sweep();
  [[nodiscard]] std::optional<Refusal> refuse_new_pool(const PoolSpec& spec) const;
  [[nodiscard]] bool shares_a_slug(const std::string& user) const;
  [[nodiscard]] const PoolSpec* configured(std::string_view name) const;

  const FleetSpec& spec_;
  BudgetEnforcer enforcer_;
  CallLimiter<LimitedCaller> limiter_;
  StallDetector stalls_;
  UsageRecords usage_records_;
  UsageRecorder usage_recorder_;
  UsageReader usage_reader_;
  FairQueue probes_;
  PoolContext context_;
  Pools pools_;
  SpareRoom spare_{context_, spec_, pools_};
  std::map<std::string, UserPool, std::less<>> user_pools_;
  std::map<std::string, Groups> hub_groups_;  // Of each user who has called or has a pool.
  std::set<std::string> ended_;               // And yet to be swept.
  EndedPools ended_pools_;
  TimingsKeeper timings_;
  std::map<std::string, PoolCounters, std::less<>> of_past_pools_;  // By profile.
  std::unique_ptr<Alarm> sweep_alarm_;
  PoolFinder finder_;
};

}  // namespace podpool
