#include "pool/resources.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace podpool {

std::string_view name_of(Resource resource) {
  constexpr auto names = std::to_array<std::string_view>({"pods", "cpu", "memory", "gpu"});
  return names.at(static_cast<std::size_t>(resource));
}

void Resources::raise_to(const Resources& other) {
  for (const Resource resource : all_resources) {
    (*this)[resource] = std::max((*this)[resource], other[resource]);
  }
}

void Resources::lower_to(const Resources& other) {
  for (const Resource resource : all_resources) {
    (*this)[resource] = std::min((*this)[resource], other[resource]);
  }
}

std::string Resources::describe(Resource resource) const {
  const double amount = in_units(resource);
  if (resource == Resource::cpu) return fmt::format("{:g} CPU", amount);
  if (resource == Resource::memory) return fmt::format("{:g} GiB of memory", amount / (1U << 30U));
  return fmt::format("{:.0f} {}{}", amount, resource == Resource::pods ? "pod" : "GPU",
                     amount == 1 ? "" : "s");
}

}  // namespace podpool
