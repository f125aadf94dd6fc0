#pragma once

#include "base/json.hpp"
#include "input/quantity.hpp"
#include "pool/resources.hpp"

namespace podpool {

double amount_of(Resource resource, const Quantity& quantity);

/// What Kubernetes' scheduler would count for a pod of this template.
Resources requests_of(const Json& pod_template);

}  // namespace podpool
