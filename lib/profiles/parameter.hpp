#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "input/document.hpp"

namespace re2 {
class RE2;
}

namespace podpool {

/// A value that a user gives to a profile.
struct Parameter {
  enum class Type : std::uint8_t { string, integer, quantity, address };

  std::string name;
  Type type = Type::string;
  std::string description;
  std::optional<std::string> fallback;  // Its `default`. Without one it is required.
  std::optional<std::string> min;
  std::optional<std::string> max;
  std::vector<std::string> choices;
  std::shared_ptr<const re2::RE2> pattern;

  /// The value in its one spelling, or what is allowed instead.
  [[nodiscard]] Result<std::string> check(std::string_view value) const;
  /// Such as "a whole number, at least 1, at most 8".
  [[nodiscard]] std::string allowed() const;
  [[nodiscard]] std::string pattern_text() const;
  /// A value to try the profile with. It may not match the pattern.
  [[nodiscard]] std::string sample() const;
};

std::string_view name_of(Parameter::Type type);

/// Throws InputError.
Parameter read_parameter(const std::string& name, const Field& field);

/// Text, or a number as it was written. Throws InputError.
std::string read_parameter_value(const Field& field);

}  // namespace podpool
