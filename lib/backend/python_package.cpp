#include "backend/python_package.hpp"

#include "crypto/crypto.hpp"

namespace podpool {

std::string_view python_package() {
  using std::string_view_literals::operator""sv;
  return
#include "embedded/podpool.zip.inc"
      ""sv;
}

const std::string& python_package_name() {
  static const std::string name = "podpool-python-" + hex_digest_of(python_package()).substr(0, 12);
  return name;
}

}  // namespace podpool
