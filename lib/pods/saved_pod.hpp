#pragma once

#include "base/json.hpp"

namespace podpool {

/// Takes from a template what a cluster added to the one pod that it was saved from.
void drop_cluster_additions(Json& pod_template);

}  // namespace podpool
