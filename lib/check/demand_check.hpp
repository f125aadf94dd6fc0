#pragma once

#include "check/cluster_check.hpp"

namespace podpool::check {

/// Asks each source once, all at the same time. A profile's is asked with its defaults.
Async<std::vector<Finding>> check_demand(Config config);

}  // namespace podpool::check
