#include "profiles/orders.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "input/names.hpp"
#include "pods/pod_builder.hpp"
#include "pods/selector_overlap.hpp"

namespace podpool {
namespace {

Result<PoolSpec> build(const FleetSpec& fleet, const Profile& profile, const std::string& name,
                       ParameterValues& values) {
  auto complete = profile.complete(values);
  if (!complete) return complete.error();
  values = std::move(*complete);
  auto pool = profile.pool_for(name, values);
  if (!pool) return pool.error().during("these parameters give no valid pool");
  for (const Resource resource : {Resource::cpu, Resource::memory}) {
    if (pool->pod_requests[resource] == 0 && profile.sample.pod_requests[resource] > 0) {
      return Error{fmt::format("{0}: must be more than 0, which to Kubernetes means no limit",
                               name_of(resource))};
    }
  }
  if (const PoolSpec* captor = find_captor(fleet.pools, *pool)) {
    return Error{fmt::format("its pods would match the selector of pool '{}'", captor->name)};
  }
  return pool;
}

Result<PoolSpec> rebuild(const FleetSpec& fleet, const std::string& name, const Origin& origin) {
  const Profile* profile = fleet.profile(origin.order.profile);
  if (profile == nullptr) return Error{"it was taken out of the configuration"};
  ParameterValues values = origin.order.parameters;
  std::erase_if(values, [&](const auto& entry) {
    return std::ranges::count(profile->parameters, entry.first, &Parameter::name) == 0;
  });
  auto pool = build(fleet, *profile, name, values);
  if (!pool) return pool;
  if (pool->namespace_name != origin.namespace_name || pool->policy.mode != origin.mode) {
    return Error{"its namespace or mode has changed"};
  }
  pool->origin = origin;
  // Its owner calls only as often as it was first told to.
  pool->expire_after = std::max(origin.expire_after, profile->expire_after);
  return pool;
}

PoolSpec without_profile(const std::string& name, const Origin& origin) {
  PoolSpec pool{.name = name,
                .namespace_name = origin.namespace_name,
                .selector = default_selector(name),
                .policy = {.mode = origin.mode, .max = origin.max},
                .origin = origin,
                .expire_after = origin.expire_after};
  set_template(pool, build_template({.container_name = origin.container}));
  return pool;
}

}  // namespace

Result<PoolSpec, Refusal> spec_for_order(const FleetSpec& fleet, const std::string& name,
                                         Order order) {
  const auto invalid = [](std::string why) {
    return Refusal{Refusal::Kind::invalid, std::move(why)};
  };
  if (!is_dns_label(name)) {
    return invalid("a pool's name is 1 to 63 lower-case letters, digits and inner dashes");
  }
  const Profile* profile = fleet.profile(order.profile);
  if (profile == nullptr || !profile->admits(order.owner)) {
    return invalid(fmt::format("profile: there is no profile '{}'; `podpool profiles` lists them",
                               shorten(order.profile, 80)));
  }
  auto pool = build(fleet, *profile, name, order.parameters);
  if (!pool) return invalid(pool.error().message);
  if (const auto why = fleet.budget.rules_out(pool->pod_requests, !order.owner.empty())) {
    return invalid(*why);
  }
  order.installation = fleet.lease_name;
  pool->origin = {std::move(order), pool->namespace_name,  pool->policy.mode,
                  pool->policy.max, profile->expire_after, pool->container};
  pool->expire_after = profile->expire_after;
  return std::move(*pool);
}

PoolSpec spec_for_origin(const FleetSpec& fleet, const std::string& name, const Origin& origin) {
  const auto defect = [&](Defect::Kind kind, std::string_view cause) {
    return Defect{kind, fmt::format("profile '{}' gives this pool no more pods: {}",
                                    origin.order.profile, cause)};
  };
  auto rebuilt = rebuild(fleet, name, origin);
  PoolSpec pool = rebuilt ? std::move(*rebuilt) : without_profile(name, origin);
  if (!rebuilt) pool.defect = defect(Defect::Kind::no_template, rebuilt.error().message);
  const Profile* profile = fleet.profile(origin.order.profile);
  if (profile != nullptr && !profile->admits(origin.order.owner)) {
    pool.defect = defect(Defect::Kind::owner_not_admitted, "it no longer admits this user");
    if (!rebuilt) pool.policy.drain_timeout = profile->sample.policy.drain_timeout;
  }
  return pool;
}

std::optional<Refusal> pool_limit_reached(const Budget& budget, const std::string& owner,
                                          PoolCount made) {
  if (!owner.empty() && made.of_owner >= budget.per_user.pools) {
    return Refusal{
        Refusal::Kind::full,
        fmt::format("each user may have {} pools (budget.perUser.pools); delete one first",
                    budget.per_user.pools)};
  }
  if (made.in_all < budget.total.pools) return std::nullopt;
  return Refusal{Refusal::Kind::full,
                 fmt::format("there may be {} pools in all (budget.pools); try again later",
                             budget.total.pools)};
}

}  // namespace podpool
