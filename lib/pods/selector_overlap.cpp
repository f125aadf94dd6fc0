#include "pods/selector_overlap.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <tuple>

namespace podpool {

std::optional<SelectorOverlap> find_selector_overlap(const std::vector<PoolSpec>& pools) {
  using Pools = std::vector<const PoolSpec*>;
  std::map<std::string, Pools> by_namespace;
  std::map<std::tuple<std::string, std::string, std::string>, Pools> by_label;
  for (const PoolSpec& pool : pools) {
    by_namespace[pool.namespace_name].push_back(&pool);
    for (const auto& [key, value] : pool.pod_labels) {
      by_label[{pool.namespace_name, key, value}].push_back(&pool);
    }
  }

  for (const PoolSpec& pool : pools) {
    // Only those that have the rarest of the labels that the selector demands can match it.
    const Pools* candidates = &by_namespace[pool.namespace_name];
    for (const auto& [key, value] : pool.selector.equality_labels()) {
      const Pools& bearers = by_label[{pool.namespace_name, key, value}];
      if (bearers.size() < candidates->size()) candidates = &bearers;
    }
    for (const PoolSpec* other : *candidates) {
      if (other != &pool && pool.selector.matches(other->pod_labels)) return {{&pool, other}};
    }
  }
  return std::nullopt;
}

const PoolSpec* find_captor(const std::vector<PoolSpec>& pools, const PoolSpec& newcomer) {
  for (const auto& pod : newcomer.all_templates()) {
    const Labels labels = pod.json().at("metadata").value("labels", Labels());
    const auto captor = std::ranges::find_if(pools, [&](const PoolSpec& pool) {
      return pool.namespace_name == newcomer.namespace_name && pool.selector.matches(labels) &&
             pool.selector != default_selector(pool.name);
    });
    if (captor != pools.end()) return &*captor;
  }
  return nullptr;
}

}  // namespace podpool
