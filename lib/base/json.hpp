#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace podpool {

using Json = nlohmann::json;

/// Deep enough for any Kubernetes object, and shallow enough for any recursion over it.
inline constexpr int max_nesting = 64;

/// The largest integer that every JSON library holds exactly.
inline constexpr std::int64_t max_exact_integer = (std::int64_t{1} << 53) - 1;

/// Bounds on what parsing a text can build, whether or not it is valid.
struct JsonExtent {
  int depth = 0;
  std::size_t values = 0;
  std::size_t longest_token = 0;  // In bytes: a string, or all that lies between two.
};

JsonExtent measure_json(std::string_view text);

/// Parses outside text, refusing more than `max_nesting` levels.
Result<Json> parse_json(std::string_view text);

/// Parses what `to_text` wrote.
Json parse_trusted_json(std::string_view text);

/// Serialises without throwing: bytes that are not UTF-8 become U+FFFD.
std::string to_text(const Json& value, int indent = -1);

/// The value at a JSON pointer such as `/metadata/name`, or null.
const Json& value_at(const Json& root, std::string_view pointer);

/// The string at a JSON pointer, or "" if there is none.
std::string text_at(const Json& root, std::string_view pointer);

/// The integer at a JSON pointer, or 0 if there is none.
std::int64_t integer_at(const Json& root, std::string_view pointer);

}  // namespace podpool
