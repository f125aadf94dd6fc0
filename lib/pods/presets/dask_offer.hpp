#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/json.hpp"
#include "input/quantity.hpp"

namespace podpool {

/// What a template says of the work that one pod can take. A scheduler needs to know that before
/// there is a worker to ask, and must not be shown the template, which may hold secrets.
struct Offer {
  std::optional<Quantity> cpu;  // The worker container's limit, or else its request.
  std::optional<Quantity> memory;
  std::optional<Quantity> cpu_limit;
  std::optional<Quantity> memory_limit;
  /// Those options of `dask worker` that size it, as written, by their names without dashes.
  std::map<std::string, std::string> options;
};

Offer offer_of(const Json& pod_template);

}  // namespace podpool
