#include "base/version.hpp"

namespace podpool {

std::string_view version() { return PODPOOL_VERSION; }

}  // namespace podpool
