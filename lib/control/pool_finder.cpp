#include "control/pool_finder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.hpp"
#include "pool/intent_format.hpp"

namespace podpool {
namespace {

constexpr Duration time_between_looks = 5min;

}  // namespace

PoolFinder::PoolFinder(Runtime& runtime, std::unique_ptr<PoolRegistry> registry,
                       const FleetSpec& fleet, Listener listener)
    : runtime_(runtime),
      registry_(std::move(registry)),
      fleet_(fleet),
      listener_(std::move(listener)),
      alarm_(runtime.make_alarm([this] { look(); })) {}

void PoolFinder::look_within(Duration delay) { alarm_->ring_by(runtime_.now() + delay); }

/// The daemon's own is among them even with no profile, since pools outlast theirs.
std::set<std::string> PoolFinder::namespaces() const {
  std::set<std::string> names{fleet_.namespace_name};
  for (const Profile& profile : fleet_.profiles) names.insert(profile.sample.namespace_name);
  return names;
}

std::optional<Trouble> PoolFinder::doubt() const {
  for (const Profile& profile : fleet_.profiles) {
    if (auto trouble = doubt_about(profile.sample.namespace_name)) return trouble;
  }
  return std::nullopt;
}

std::optional<Trouble> PoolFinder::doubt_about(const std::string& namespace_name) const {
  if (const auto found = troubles_.find(namespace_name); found != troubles_.end())
    return found->second;
  if (!awaits_an_answer()) return std::nullopt;
  return Trouble{Reason::starting, "the pools are starting"};
}

bool PoolFinder::awaits_an_answer() const {
  return std::ranges::any_of(fleet_.profiles, [this](const Profile& profile) {
    const std::string& name = profile.sample.namespace_name;
    return !listed_.contains(name) && !troubles_.contains(name);
  });
}

bool PoolFinder::has_found_some() const {
  const auto is_known = [this](const Profile& profile) {
    return !doubt_about(profile.sample.namespace_name);
  };
  return fleet_.profiles.empty() || std::ranges::any_of(fleet_.profiles, is_known);
}

void PoolFinder::look() {
  for (const std::string& name : namespaces()) {
    if (!listing_.insert(name).second) continue;
    registry_->list(name, fleet_.lease_name, std::bind_front(&PoolFinder::on_state, this),
                    [this, name](const auto& trouble) { on_listed(name, trouble); });
  }
  if (!doubt()) listener_.on_all_found();
}

void PoolFinder::on_state(const std::string& pool, const std::string& text) const {
  const auto intent = decode_intent(text);
  if (!intent) {
    if (std::ranges::count(fleet_.pools, pool, &PoolSpec::name) > 0) return;  // It says so itself.
    return log::error("a pool's state cannot be read, so its pods are left as they are",
                      {{"pool", pool}, {"error", intent.error().message}});
  }
  if (const auto& origin = intent->origin) listener_.on_found(pool, *origin);
}

void PoolFinder::on_listed(const std::string& namespace_name,
                           const std::optional<Trouble>& trouble) {
  listing_.erase(namespace_name);
  if (!trouble) {
    listed_.insert(namespace_name);
    troubles_.erase(namespace_name);
    if (!doubt()) backoff_.reset();
    if (!fleet_.profiles.empty()) look_within(time_between_looks);
    if (!doubt()) listener_.on_all_found();
    return;
  }
  // The right to list is given only with profiles.
  const auto is_there = [&](const Profile& profile) {
    return profile.sample.namespace_name == namespace_name;
  };
  if (std::ranges::any_of(fleet_.profiles, is_there)) {
    const Trouble fresh{trouble->reason,
                        fmt::format("cannot list the users' pools in namespace {}: {}",
                                    namespace_name, trouble->message)};
    if (std::exchange(last_failure_, fresh.message) != fresh.message) {
      log::warn("cannot list the users' pools",
                {{"namespace", namespace_name}, {"error", trouble->message}});
    }
    if (!listed_.contains(namespace_name)) troubles_[namespace_name] = fresh;
    listener_.on_failed(fresh.message);
  } else if (!is_transient(trouble->reason)) {
    return;
  }
  look_within(std::max(backoff_.next(runtime_.random()), trouble->retry_after));
}

}  // namespace podpool
