#include "profiles/orders.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "input/names.hpp"
#include "pods/pod_builder.hpp"
#include "pods/secrets.hpp"
#include "pods/selector_overlap.hpp"
#include "profiles/owner_names.hpp"

namespace podpool {
namespace {

/// A value must not take away a request that the profile makes with the same choices.
std::optional<std::string> find_empty_request(const Profile& profile, const ParameterValues& values,
                                              const PoolSpec& pool) {
  for (const Resource resource : {Resource::cpu, Resource::memory}) {
    const double least = resource == Resource::memory ? 1024 : 1;
    if (pool.pod_requests[resource] >= least) continue;
    if (profile.sample_requests(values)[resource] < least) continue;
    if (pool.pod_requests[resource] > 0) return "memory: is next to none; write 500M, not 500m";
    return fmt::format("{}: must be more than 0, which to Kubernetes means no limit",
                       name_of(resource));
  }
  return std::nullopt;
}

Result<PoolSpec> build(const FleetSpec& fleet, const Profile& profile, const std::string& name,
                       const std::string& owner, ParameterValues& values, const User& chooser) {
  if (owner.empty() && !profile.owner_placeholders.empty()) {
    return Error{
        fmt::format("profile: '{}' is filled in with its user's name, so it takes a user's token",
                    profile.name)};
  }
  if (profile.owner_placeholders.contains("owner") &&
      (owner == "." || owner == ".." || owner.find('/') != std::string::npos)) {
    return Error{"profile: it has {{owner}}, and this user's name would be read as a path"};
  }
  auto complete = profile.complete(values, chooser);
  if (!complete) return complete.error();
  values = std::move(*complete);
  auto pool = profile.pool_for(name, values, owner);
  if (!pool) return pool.error().during("these parameters give no valid pool");
  if (const auto why = find_empty_request(profile, values, *pool)) return Error{*why};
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
  auto pool = build(fleet, *profile, name, origin.order.owner, values, {});
  if (!pool) return pool;
  if (pool->namespace_name != origin.namespace_name || pool->policy.mode != origin.mode) {
    return Error{"its namespace or mode has changed"};
  }
  if (!origin.hosting && pool->scheduler) return Error{"it now hosts a scheduler"};
  if (origin.hosting && pool->scheduler_kind() != origin.hosting->kind)
    return Error{"it no longer hosts such a scheduler"};
  // Its owner calls only as often as it was first told to.
  pool->expire_after = std::max(origin.expire_after, profile->expire_after);
  return pool;
}

PoolSpec without_profile(const std::string& name, const Origin& origin) {
  PoolSpec pool{.name = name,
                .namespace_name = origin.namespace_name,
                .selector = default_selector(name),
                .policy = {.mode = origin.mode, .max = origin.max},
                .expire_after = origin.expire_after,
                .parameters_json = to_text(Json(origin.order.parameters))};
  if (origin.hosting) pool.policy.idle_timeout = origin.hosting->idle_timeout;
  set_template(pool, build_template({.container_name = origin.container}));
  return pool;
}

std::optional<Hosting> hosting_of(const PoolSpec& pool) {
  if (!pool.scheduler) return std::nullopt;
  return Hosting{pool.scheduler->kind, pool.policy.idle_timeout};
}

void set_origin(PoolSpec& pool, const FleetSpec& fleet, const Origin& origin) {
  pool.origin = origin;
  pool.user = fleet.user(origin.order.owner, origin.hub_groups);
  pool.origin_labels.emplace(profile_label, origin.order.profile);
  if (!pool.user.name.empty()) pool.origin_labels.emplace(owner_label, slug_of(pool.user.name));
}

std::string describe(const OwnPool& pool) {
  const std::string age = pool.age ? fmt::format("made {} ago, ", format_age(*pool.age)) : "";
  return fmt::format("{} ({}{})", pool.name, age,
                     pool.idle == 0s ? "working" : "idle for " + format_age(pool.idle));
}

}  // namespace

Result<PoolSpec, Refusal> spec_for_order(const FleetSpec& fleet, const std::string& name,
                                         Order order, const Groups& hub_groups) {
  const User user = fleet.user(order.owner, hub_groups);
  const auto invalid = [](std::string why) {
    return Refusal{Refusal::Kind::invalid, std::move(why)};
  };
  if (!is_dns_label(name)) {
    return invalid("a pool's name is 1 to 63 lower-case letters, digits and inner dashes");
  }
  const Profile* profile = fleet.profile(order.profile);
  if (profile == nullptr || !profile->audience.includes(user)) {
    return invalid(fmt::format("profile: there is no profile '{}'; `podpool profiles` lists them",
                               shorten(order.profile, 80)));
  }
  auto pool = build(fleet, *profile, name, order.owner, order.parameters, user);
  if (!pool) return invalid(pool.error().message);
  if (const auto why =
          fleet.budget.rules_out(pool->least_requests(), fleet.budget.terms_of(user))) {
    return invalid(*why);
  }
  order.installation = fleet.lease_name;
  set_origin(*pool, fleet,
             {std::move(order), pool->namespace_name, pool->policy.mode, pool->policy.max,
              profile->expire_after, pool->container, std::nullopt, hub_groups, hosting_of(*pool)});
  pool->expire_after = profile->expire_after;
  if (const auto reserved = find_reserved_variable(*pool)) {
    return invalid(
        fmt::format("parameters: the variable {} is set by the profile or by podpool", *reserved));
  }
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
  set_origin(pool, fleet, origin);
  if (rebuilt) pool.origin->hosting = hosting_of(pool);

  const Profile* profile = fleet.profile(origin.order.profile);
  if (profile == nullptr) return pool;
  if (!rebuilt) {
    pool.policy.drain_timeout = profile->sample.policy.drain_timeout;
    pool.policy.has_busy_probe = profile->sample.policy.has_busy_probe;
    pool.busy_probe = profile->sample.busy_probe;
  }
  if (!rebuilt && (profile->sample.scheduler || !origin.hosting))
    pool.policy.idle_timeout = profile->idle_timeout;
  if (!profile->audience.includes(pool.user)) {
    pool.defect = defect(Defect::Kind::owner_not_admitted, "it no longer admits this user");
  } else if (const auto choice =
                 profile->find_forbidden_choice(origin.order.parameters, pool.user)) {
    pool.defect = defect(Defect::Kind::owner_not_admitted, *choice + " is no longer for this user");
  }
  return pool;
}

std::optional<Refusal> pool_limit_reached(const Budget& budget, const User& user,
                                          std::span<const OwnPool> own, int in_all) {
  constexpr std::size_t most_listed = 20;
  if (const int limit = budget.terms_of(user).limits.pools; std::ssize(own) >= limit) {
    std::string message = fmt::format("each user may have {} pool{} (budget.perUser.pools)", limit,
                                      limit == 1 ? "" : "s");
    for (std::size_t i = 0; i < std::min(own.size(), most_listed); ++i) {
      message += (i == 0 ? ", and you have " : ", ") + describe(own[i]);
    }
    if (own.size() > most_listed) message += ", and more";
    if (!own.empty())
      message +=
          "; close its cluster, or end one with `podpool delete NAME` or, in Python, "
          "podpool.Client(pool=NAME).delete_pool()";
    return Refusal{Refusal::Kind::full, std::move(message)};
  }
  if (in_all < budget.total.pools) return std::nullopt;
  return Refusal{Refusal::Kind::full,
                 fmt::format("there may be {} pools in all (budget.pools); try again later",
                             budget.total.pools)};
}

}  // namespace podpool
