#pragma once

#include <optional>
#include <vector>

#include "pods/pool_spec.hpp"

namespace podpool {

struct SelectorOverlap {
  const PoolSpec* captor;
  const PoolSpec* captive;
};

/// The first pool whose selector also matches the pods of another.
std::optional<SelectorOverlap> find_selector_overlap(const std::vector<PoolSpec>& pools);

/// The first of these whose selector of its own choosing matches the pods of `newcomer`.
const PoolSpec* find_captor(const std::vector<PoolSpec>& pools, const PoolSpec& newcomer);

}  // namespace podpool
