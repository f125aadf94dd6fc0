#include "control/fleet.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "control/blocks_controller.hpp"
#include "control/replicas_controller.hpp"
#include "profiles/orders.hpp"
#include "profiles/owner_names.hpp"

namespace podpool {

namespace {

// Half are for owners with none under way, whom other owners' hung probes cannot hold up.
constexpr FairQueue::Limits probe_limits{.slots = 64, .reserved = 32};

/// It is kept for the operator to see, which must cost its owner nothing.
bool waits_for_stuck_pods_alone(const PoolController& pool) {
  const Roster& roster = pool.state().roster();
  const Roster& beside = pool.scheduler() != nullptr ? pool.scheduler()->state().roster() : roster;
  return pool.phase() == PoolPhase::deleting &&
         roster.counts().stuck_terminating + beside.counts().stuck_terminating > 0 &&
         (roster.requested() + beside.requested())[Resource::pods] == 0;
}

}  // namespace

Fleet::Fleet(Runtime& runtime, Backend& backend, Metrics& metrics, const FleetSpec& spec,
             std::function<std::optional<Trouble>()> lack_of_authority)
    : spec_(spec),
      enforcer_(runtime, spec.budget),
      limiter_(runtime),
      stalls_(runtime),
      usage_records_(backend, spec.namespace_name, spec.lease_name),
      usage_recorder_(runtime, usage_records_, lack_of_authority),
      usage_reader_(runtime, usage_records_, usage_recorder_),
      probes_(runtime, probe_limits),
      context_{runtime,
               backend,
               metrics,
               enforcer_,
               limiter_,
               stalls_,
               std::move(lack_of_authority),
               usage_recorder_.meter(),
               spec.daemon_access,
               spare_,
               probes_},
      ended_pools_(runtime,
                   backend.open_record({spec.namespace_name, spec.lease_name, endings_record}),
                   [this] { return !context_.lack_of_authority(); }),
      timings_(runtime, backend.open_record({spec.namespace_name, spec.lease_name, timings_record}),
               [this] { return !context_.lack_of_authority(); }),
      sweep_alarm_(runtime.make_alarm([this] { sweep(); })),
      finder_(runtime, backend.open_registry(), spec,
              {std::bind_front(&Fleet::on_found, this), [this] { enforcer_.on_all_pools_known(); },
               std::bind_front(&BudgetEnforcer::on_cannot_count, &enforcer_)}) {
  if (!spec.profiles.empty()) ended_pools_.load();
  if (!spec.profiles.empty() || !spec.pools.empty()) timings_.load();
  reconfigure();
}

void Fleet::reconfigure() {
  enforcer_.set_budget(spec_.budget);
  std::set<std::string_view> listed;
  for (const PoolSpec& spec : spec_.pools) listed.insert(spec.name);
  std::erase_if(pools_, [&](const auto& entry) {
    if (entry.second->spec().origin || listed.contains(entry.first)) return false;
    log::info("pool dropped from the configuration; its pods stay", {{"pool", entry.first}});
    return true;
  });
  for (const auto& [name, pool] : pools_) {
    if (const auto& origin = pool->spec().origin) {
      pool->reconfigure(spec_for_origin(spec_, name, *origin));
    }
  }
  for (const PoolSpec& spec : spec_.pools) {
    const auto found = pools_.find(spec.name);
    if (found != pools_.end() && found->second->spec().origin) {
      log::warn("a user's pool has this name, so the configured one waits", {{"pool", spec.name}});
    } else if (found == pools_.end() || !found->second->reconfigure(spec)) {
      start(spec, PoolFacts::Source::configuration);
    }
  }
  spare_.reconfigure();
  finder_.look_within(0s);
}

void Fleet::resume() {
  enforcer_.on_outage_ended();
  for (const auto& entry : pools_) entry.second->note_outage();
}

void Fleet::start(const PoolSpec& spec, PoolFacts::Source source) {
  pools_.erase(spec.name);
  std::unique_ptr<PoolController>& pool = pools_[spec.name];
  if (spec.policy.mode == PoolMode::blocks) {
    pool = std::make_unique<BlocksController>(context_, spec, source);
  } else {
    pool = std::make_unique<ReplicasController>(context_, spec, source);
  }
  if (!spec.origin) return;
  user_pools_.try_emplace(spec.name, context_, *pool, [this, &ended = *pool] { on_ended(ended); });
}

/// From now on it is not found, so why it ended must be known before the sweep.
void Fleet::on_ended(const PoolController& pool) {
  const std::string& name = pool.spec().name;
  ended_.insert(name);
  sweep_alarm_->ring_by(context_.runtime.now());
  if (!pool.has_own_record()) return;
  log::info("pool deleted", {{"pool", name}});
  const Order& order = pool.spec().origin.value().order;
  Ending ending = pool.intent().deleting.value_or(Ending());
  if (ending.at == WallTime()) ending.at = wall_time();
  ended_pools_.add({name, order.owner, order.key_digest, ending, wall_time()});
  of_past_pools_[order.profile] += pool.sample().counters;
}

const PoolSpec* Fleet::configured(std::string_view name) const {
  const auto found = std::ranges::find(spec_.pools, name, &PoolSpec::name);
  return found == spec_.pools.end() ? nullptr : &*found;
}

void Fleet::on_found(const std::string& name, Origin origin) {
  const auto found = pools_.find(name);
  if (found != pools_.end()) {
    const PoolSpec& present = found->second->spec();
    if (present.origin && present.namespace_name != origin.namespace_name) {
      log::error(
          "a pool of this name was made meanwhile, so this one is left alone until that has ended",
          {{"pool", name}, {"namespace", origin.namespace_name}});
    }
    if (present.origin) return;
    log::warn("a user's pool has this name, so the configured one waits", {{"pool", name}});
  }
  origin.hub_groups = hub_groups_.try_emplace(origin.order.owner, origin.hub_groups).first->second;
  start(spec_for_origin(spec_, name, origin), PoolFacts::Source::record);
}

void Fleet::make_pool(const std::string& name, Order order, Secrets secrets,
                      OnAnswer<UserPool::Claim> reply) {
  const auto known = hub_groups_.find(order.owner);
  auto spec = spec_for_order(spec_, name, std::move(order),
                             known == hub_groups_.end() ? Groups() : known->second);
  if (!spec) return reply(spec.error());
  if (const auto trouble = finder_.doubt_about(spec->namespace_name)) {
    return reply(Refusal{.message = trouble->message});
  }
  const Order& wanted = spec->origin.value().order;
  sweep();

  if (const auto found = pools_.find(name); found != pools_.end()) {
    const auto& origin = found->second->spec().origin;
    if (!origin || origin->order != wanted) return reply(name_taken(name));
    return user_pools_.at(name).claim(std::move(secrets), std::move(reply));
  }
  if (const auto refusal = refuse_new_pool(*spec)) return reply(*refusal);
  spec->origin->created = std::chrono::floor<std::chrono::milliseconds>(wall_time());
  log::info("making pool", {{"pool", name}, {"profile", wanted.profile}, {"owner", wanted.owner}});
  start(*spec, PoolFacts::Source::order);
  user_pools_.at(name).claim(std::move(secrets), std::move(reply));
}

std::optional<Refusal> Fleet::refuse_new_pool(const PoolSpec& spec) const {
  const Profile& profile = *spec_.profile(spec.origin->order.profile);
  if (profile.owner_placeholders.contains("owner.slug") && shares_a_slug(spec.user.name)) {
    return Refusal{Refusal::Kind::invalid,
                   "profile: another user's name has the same slug as yours, and you would share "
                   "what it names"};
  }
  int in_all = 0;
  std::vector<OwnPool> own;
  for (const auto& [name, pool] : pools_) {
    const auto& origin = pool->spec().origin;
    if (!origin || waits_for_stuck_pods_alone(*pool)) continue;
    ++in_all;
    if (spec.user.name.empty() || origin->order.owner != spec.user.name) continue;
    own.push_back({.name = name, .idle = pool->idle_time()});
    if (origin->created) own.back().age = wall_time() - *origin->created;
  }
  return pool_limit_reached(spec_.budget, spec.user, own, in_all);
}

/// A slug that is not the name itself ends in only 32 bits of a hash.
bool Fleet::shares_a_slug(const std::string& user) const {
  const std::string slug = slug_of(user);
  const auto is_another = [&](const auto& entry) {
    return entry.first != user && slug_of(entry.first) == slug;
  };
  return slug != user && (std::ranges::any_of(hub_groups_, is_another) ||
                          std::ranges::any_of(spec_.token_users, is_another));
}

void Fleet::set_hub_groups(const std::string& user, const Groups& groups) {
  Groups& known = hub_groups_[user];
  if (known == groups) return;
  known = groups;
  for (const auto& [name, pool] : pools_) {
    if (pool->spec().user.name != user) continue;
    Origin origin = pool->spec().origin.value();
    origin.hub_groups = groups;
    pool->reconfigure(spec_for_origin(spec_, name, origin));
  }
}

User Fleet::user(const std::string& name) const {
  const auto known = hub_groups_.find(name);
  return spec_.user(name, known == hub_groups_.end() ? Groups() : known->second);
}

void Fleet::sweep() {
  for (const std::string& name : std::exchange(ended_, {})) {
    // Its record may land yet.
    if (!pools_.at(name)->has_own_record()) finder_.look_within(Launches::settling_time);
    user_pools_.erase(name);
    pools_.erase(name);
    if (const PoolSpec* waiting = configured(name))
      start(*waiting, PoolFacts::Source::configuration);
  }
}

PoolController* Fleet::find(std::string_view name) const {
  const auto found = pools_.find(name);
  return found != pools_.end() && is_shown(found->second->phase()) ? found->second.get() : nullptr;
}

UserPool* Fleet::user_pool(std::string_view name) {
  const auto found = user_pools_.find(name);
  return found == user_pools_.end() ? nullptr : &found->second;
}

std::vector<PoolSample> Fleet::samples() const {
  std::vector<PoolSample> samples;
  std::map<std::string_view, PoolSample> by_profile;
  const auto sum_for = [&](std::string_view profile) -> PoolSample& {
    const auto [sum, is_new] =
        by_profile.try_emplace(profile, PoolSample{.name = profile, .pools = 0});
    const auto past = of_past_pools_.find(profile);
    if (is_new && past != of_past_pools_.end()) sum->second.counters = past->second;
    return sum->second;
  };
  for (const Profile& profile : spec_.profiles) {
    PoolSample& sum = sum_for(profile.name);
    if (profile.sample.scheduler) sum.schedulers.emplace();
    sum.status.spare = spare_.status_of(source_of_profile(profile.name));
  }
  for (const auto& [name, pool] : pools_) {
    const auto& origin = pool->spec().origin;
    if (!origin) samples.push_back(pool->sample());
    if (origin && find(name) != nullptr) sum_for(origin->order.profile) += pool->sample();
  }
  for (auto& entry : by_profile) samples.push_back(std::move(entry.second));
  return samples;
}

}  // namespace podpool
