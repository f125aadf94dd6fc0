#pragma once

#include "base/json.hpp"

namespace podpool {

/// Mappings merge by key, and lists of things that have a `name` by that. Anything else in `top`
/// replaces what is in `base`, and null removes it.
Json laid_over(Json base, const Json& top);

}  // namespace podpool
