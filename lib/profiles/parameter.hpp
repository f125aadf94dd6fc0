#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "budget/audience.hpp"
#include "input/document.hpp"

namespace re2 {
class RE2;
}

namespace podpool {

/// A value that sets several things at once.
struct Choice {
  std::string description;
  Audience audience;
  Document overlay;
};

/// A value that a user gives to a profile.
struct Parameter {
  enum class Type : std::uint8_t { string, integer, quantity, address, number, boolean, env };

  std::string name;
  Type type = Type::string;
  std::string description;
  std::optional<std::string> fallback;  // Its `default`. Without one it is required.
  std::optional<std::string> min;
  std::optional<std::string> max;
  std::vector<std::string> choices;
  std::shared_ptr<const re2::RE2> pattern;
  std::string default_from;  // A variable of the caller's, which a client sends in its place.
  std::map<std::string, std::shared_ptr<Choice>> named_choices;  // If `choices` was a mapping.

  [[nodiscard]] bool has_choices() const { return !choices.empty() || !named_choices.empty(); }
  /// The value in its one spelling, or what is allowed instead.
  [[nodiscard]] Result<std::string> check(std::string_view value) const;
  /// Such as "a whole number, at least 1, at most 8".
  [[nodiscard]] std::string allowed() const;
  [[nodiscard]] std::string pattern_text() const;
  /// The same, without the choices that are for others.
  [[nodiscard]] Parameter for_user(const User& user) const;
  /// As JSON of its own type.
  [[nodiscard]] Json typed(const std::string& value) const;
  /// A value to try the profile with. It may not match the pattern.
  [[nodiscard]] std::string sample() const;
};

std::string_view name_of(Parameter::Type type);

/// Throws InputError.
Parameter read_parameter(const std::string& name, const Field& field);

/// Text, or a number as it was written. Throws InputError.
std::string read_parameter_value(const Field& field);

}  // namespace podpool
