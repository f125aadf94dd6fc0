#pragma once

#include <string_view>

namespace podpool {

std::string_view version();

}  // namespace podpool
