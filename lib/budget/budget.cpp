#include "budget/budget.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "pods/requests.hpp"

namespace podpool {
namespace {

constexpr int max_made_pools = 100'000;
constexpr int max_pods = 100'000'000;

void read_limits(const Field& field, Limits& limits) {
  using enum Resource;
  for (const Resource resource : {pods, gpu}) {
    if (const Field given = field[name_of(resource)]) {
      limits.resources[resource] = given.count(0, max_pods);
    }
  }
  for (const Resource resource : {cpu, memory}) {
    if (const Field given = field[name_of(resource)]) {
      limits.resources[resource] = amount_of(resource, given.quantity());
    }
  }
  if (field["pools"]) limits.pools = field["pools"].count(0, max_made_pools);
}

void read_per_user(const Field& holder, Limits& limits) {
  holder["perUser"].allow_keys({"pods", "cpu", "memory", "gpu", "pools"});
  read_limits(holder["perUser"], limits);
}

Override read_override(const Field& field, const Limits& per_user) {
  field.allow_keys({"users", "groups", "weight", "perUser"});
  Override entry{read_audience(field), {.limits = per_user}};
  if (entry.audience == Audience()) field.fail("needs `users` or `groups`");
  if (const Field weight = field["weight"]) {
    if (!weight.json().is_number() || weight.json() < 0.01 || weight.json() > 1000)
      weight.fail("must be a number from 0.01 to 1000");
    entry.terms.weight = weight.json();
  }
  read_per_user(field, entry.terms.limits);
  return entry;
}

}  // namespace

OwnerTerms Budget::terms_of(const User& user) const {
  if (user.name.empty()) return {};
  for (const Override& entry : overrides) {
    if (entry.audience.includes(user)) return entry.terms;
  }
  return {.limits = per_user};
}

bool Budget::limits(Resource resource) const {
  const auto is_set = [&](const Limits& limits) {
    return limits.resources[resource] != Resources::no_limit;
  };
  return is_set(total) || is_set(per_user) ||
         std::ranges::any_of(overrides,
                             [&](const Override& entry) { return is_set(entry.terms.limits); });
}

bool Budget::limits_requests() const {
  return std::ranges::any_of(requestable, [this](Resource resource) { return limits(resource); });
}

std::optional<std::string> Budget::rules_out(const Resources& pod, const OwnerTerms& terms) const {
  const bool over_total = pod.excess_over(total.resources).has_value();
  const Resources& limit = over_total ? total.resources : terms.limits.resources;
  const auto resource = pod.excess_over(limit);
  if (!resource) return std::nullopt;
  return fmt::format("{} {}, and the budget allows {} {}",
                     pod[Resource::pods] > 1 ? "a scheduler and one worker need" : "one pod needs",
                     pod.describe(*resource), limit.describe(*resource),
                     over_total ? "in all" : "for each user");
}

Budget read_budget(const Field& field) {
  field.allow_keys({"pods", "cpu", "memory", "gpu", "pools", "perUser", "overrides"});
  Budget budget;
  read_limits(field, budget.total);
  read_per_user(field, budget.per_user);
  for (const Field& item : field["overrides"].items()) {
    budget.overrides.push_back(read_override(item, budget.per_user));
  }
  return budget;
}

}  // namespace podpool
