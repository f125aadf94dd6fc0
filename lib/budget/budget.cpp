#include "budget/budget.hpp"

#include <fmt/core.h>

#include <algorithm>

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

}  // namespace

bool Budget::limits_requests() const {
  return std::ranges::any_of(requestable, [this](Resource resource) {
    return std::min(total.resources[resource], per_user.resources[resource]) != Resources::no_limit;
  });
}

std::optional<std::string> Budget::rules_out(const Resources& pod, bool for_user) const {
  const bool over_total = pod.excess_over(total.resources).has_value();
  const Resources& limit = over_total || !for_user ? total.resources : per_user.resources;
  const auto resource = pod.excess_over(limit);
  if (!resource) return std::nullopt;
  return fmt::format("one pod needs {}, and the budget allows {} {}", pod.describe(*resource),
                     limit.describe(*resource), over_total ? "in all" : "for each user");
}

Budget read_budget(const Field& field) {
  field.allow_keys({"pods", "cpu", "memory", "gpu", "pools", "perUser"});
  field["perUser"].allow_keys({"pods", "cpu", "memory", "gpu", "pools"});
  Budget budget;
  read_limits(field, budget.total);
  read_limits(field["perUser"], budget.per_user);
  return budget;
}

}  // namespace podpool
