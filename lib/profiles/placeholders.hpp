#pragma once

#include <map>
#include <string>
#include <vector>

#include "input/document.hpp"
#include "profiles/parameter.hpp"

/// `{{name}}` in the strings of a profile.
namespace podpool {

using ParameterValues = std::map<std::string, std::string>;

enum class Filling : std::uint8_t {
  all,
  keep_commands,  // Those in commands and variables stay, to be looked for in the finished pod.
};

/// A copy with each value inside its string, where nothing will expand it. An integer that is a
/// whole string can also be read as a number. Throws InputError for a placeholder that is not
/// declared, or stands where no value is safe.
Document fill_placeholders(const Field& field, const std::vector<Parameter>& parameters,
                           const ParameterValues& values, Filling filling);

/// A placeholder that a shell of this pod would read as code, or "".
std::string placeholder_in_shell_text(const Json& pod_template);

inline constexpr std::string_view shell_text_remedy =
    "stands in shell text, where a value could run as code; pass it through `env`, and write "
    "\"$NAME\" in the script";

}  // namespace podpool
