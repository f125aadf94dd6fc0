#pragma once

#include <string>
#include <string_view>

namespace podpool {

/// The Python package that was built into this binary, as a zip file that Python can run.
std::string_view python_package();
/// It differs whenever the package does, so no running scheduler's is ever changed.
const std::string& python_package_name();

}  // namespace podpool
