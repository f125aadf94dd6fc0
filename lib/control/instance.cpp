#include "control/instance.hpp"

#include <algorithm>

#include "base/log.hpp"

namespace podpool {
namespace {

// Most pools start within this time. One that does not is shown as it is, and delays no list.
constexpr Duration start_grace = 500ms;

}  // namespace

Instance::Instance(Runtime& runtime, Backend& backend, Metrics& metrics, FleetSpec spec)
    : runtime_(runtime), backend_(backend), metrics_(metrics), spec_(std::move(spec)) {}

void Instance::lead_alone() { on_election(Elector::Change::elected); }

void Instance::compete(LeaseStore& store, std::string identity, LeaderAddress address,
                       Duration lease_duration) {
  elector_.emplace(runtime_, store, std::move(identity), std::move(address), lease_duration,
                   [this](Elector::Change change) { on_election(change); });
}

void Instance::configure(FleetSpec spec) {
  spec_ = std::move(spec);
  set_up_at_ = runtime_.now();
  if (fleet_) fleet_->reconfigure();
}

void Instance::set_address(LeaderAddress address) {
  if (elector_) elector_->set_address(std::move(address));
}

void Instance::on_election(Elector::Change change) {
  if (change == Elector::Change::resumed) {
    if (fleet_) fleet_->resume();
    return;
  }
  fleet_.reset();
  if (change != Elector::Change::elected) return;
  set_up_at_ = runtime_.now();
  fleet_.emplace(runtime_, backend_, metrics_, spec_, [this] { return lack_of_authority(); });
}

std::optional<Trouble> Instance::lack_of_authority() const {
  if (stopping_) return Trouble{.message = "this replica is stopping"};
  return elector_ ? elector_->lack_of_authority() : std::nullopt;
}

std::optional<Trouble> Instance::why_not_serving() const {
  const auto lack = lack_of_authority();
  return lack || !fleet_ ? lack : fleet_->doubt();
}

const LeaderAddress* Instance::other_leader() const {
  return elector_ ? elector_->other_leader() : nullptr;
}

Leadership Instance::leadership() const {
  using Role = Leadership::Role;
  if (stopping_) return {Role::stopping, other_leader()};
  if (!fleet_) return {Role::standby, other_leader()};
  return {lack_of_authority() ? Role::lapsed_leader : Role::leader};
}

/// A pool that has not heard from the cluster yet would report a target of zero.
Leadership Instance::leadership_of(std::string_view pool) const {
  const PoolController* found = find(pool);
  const bool is_unknown =
      found != nullptr ? found->awaits_the_cluster() : fleet_ && fleet_->doubt();
  if (!stopping_ && is_unknown) return {Leadership::Role::starting_leader};
  return leadership();
}

Leadership Instance::leadership_for_new(std::string_view pool) const {
  return find(pool) == nullptr && fleet_ && fleet_->can_make_pools() ? leadership()
                                                                     : leadership_of(pool);
}

Leadership Instance::leadership_of_all() const {
  if (runtime_.now() >= set_up_at_ + start_grace) return leadership();
  if (fleet_ && fleet_->doubt()) return leadership_of("");
  const auto found = std::ranges::find_if(
      pools(), [](const auto& entry) { return entry.second->awaits_the_cluster(); });
  return found == pools().end() ? leadership() : leadership_of(found->first);
}

std::optional<std::string> Instance::why_not_ready() const {
  if (!stopping_ && other_leader() != nullptr) return std::nullopt;
  // A leader whose lease has lapsed stays ready, because its status is what says why.
  if (const auto lack = lack_of_authority(); lack && (stopping_ || !fleet_)) return lack->message;

  // One broken pool must not take the others out of service.
  const auto is_served = [](const auto& entry) {
    const PoolPhase phase = entry.second->phase();
    return is_shown(phase) && phase != PoolPhase::starting;
  };
  if (std::ranges::any_of(pools(), is_served)) return std::nullopt;
  if (fleet_ && !fleet_->can_make_pools()) return fleet_->doubt().value_or(Trouble()).message;
  // A pool that a user is making must not either.
  if (spec_.pools.empty() || pools().empty()) return std::nullopt;
  return pools().begin()->second->health().hold.value_or(Trouble()).message;
}

const Fleet::Pools& Instance::pools() const {
  static const Fleet::Pools none;
  return fleet_ ? fleet_->pools() : none;
}

PoolController* Instance::find(std::string_view name) const {
  return fleet_ ? fleet_->find(name) : nullptr;
}

std::string Instance::render_metrics() const {
  metrics_.set_leader(fleet_ && !lack_of_authority());
  if (!fleet_) return metrics_.render();
  return render_pool_metrics(fleet_->samples()) + render_budget_metrics(fleet_->enforcer()) +
         metrics_.render();
}

void Instance::stop_writing() {
  if (fleet_) fleet_->usage_recorder().finish();
  stopping_ = true;
}

bool Instance::writing() const { return pools_are_writing() || (fleet_ && fleet_->writing()); }

bool Instance::pools_are_writing() const {
  return std::ranges::any_of(pools(), [](const auto& entry) { return entry.second->writing(); });
}

void Instance::resign() {
  const bool in_doubt = pools_are_writing();
  on_election(Elector::Change::deposed);
  if (elector_ && in_doubt) {
    log::warn("leaving the lease to run out, because some writes may yet land");
  }
  if (elector_)
    elector_->resign(in_doubt ? Elector::Aim::let_lease_run_out : Elector::Aim::release);
}

}  // namespace podpool
