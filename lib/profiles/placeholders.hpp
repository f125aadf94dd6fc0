#pragma once

#include <map>
#include <string>
#include <vector>

#include "input/document.hpp"
#include "profiles/parameter.hpp"

/// `{{name}}` in the strings of a profile.
namespace podpool {

using ParameterValues = std::map<std::string, std::string>;

/// What each placeholder stands for.
struct PlaceholderValue {
  std::string text;
  Parameter::Type type = Parameter::Type::string;
};
using Fillings = std::map<std::string, PlaceholderValue>;

enum class Filling : std::uint8_t {
  all,
  keep_commands,  // Those in commands and variables stay, to be looked for in the finished pod.
};

/// A copy with each value inside its string, where nothing will expand it. A number or a boolean
/// that is a whole string can also be read as one. Throws InputError for a placeholder that is not
/// declared, or stands where no value is safe.
Document fill_placeholders(const Field& field, const Fillings& fillings, Filling filling);

/// Whether this placeholder stands anywhere in it.
bool has_placeholder(const Field& field, std::string_view name);

/// A placeholder that a shell of this pod would read as code, or "".
std::string placeholder_in_shell_text(const Json& pod_template);

inline constexpr std::string_view shell_text_remedy =
    "stands in shell text, where a value could run as code; pass it through `env`, and write "
    "\"$NAME\" in the script";

}  // namespace podpool
