#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace podpool {

/// A user's value as it must be written at this place of `demand`, after the text `before`, to stay
/// one name. The daemon asks with the operator's credentials, so it may choose nothing else.
Result<std::string> escape_for_demand(std::span<const std::string> keys, std::string_view before,
                                      const std::string& value);

}  // namespace podpool
