#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace podpool::fuzz {

/// What must hold of one parser for any input. Both the seeded tests and the fuzzers check it.
struct Property {
  /// Throws std::logic_error if it does not hold. Returns whether the parser took the input.
  bool (*check)(std::string_view input);
  std::vector<std::string> samples;  // Valid inputs, to be mutated.
};

const std::map<std::string, Property>& properties();

}  // namespace podpool::fuzz
