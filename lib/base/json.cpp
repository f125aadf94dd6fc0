#include "base/json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace podpool {
namespace {

/// Where the string whose text begins at `start` has its closing quote.
std::size_t end_of_string(std::string_view text, std::size_t start) {
  for (std::size_t at = text.find('"', start); at != std::string_view::npos;
       at = text.find('"', at + 1)) {
    const std::size_t backslashes = at - 1 - text.find_last_not_of('\\', at - 1);
    if (backslashes % 2 == 0) return at;
  }
  return text.size();
}

}  // namespace

// On the text, because the parser's own callback makes long lists quadratic.
JsonExtent measure_json(std::string_view text) {
  JsonExtent extent;
  int depth = 0;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t quote = std::min(text.find('"', at), text.size());
    for (const char c : text.substr(at, quote - at)) {
      if (c == '[' || c == '{') extent.depth = std::max(extent.depth, ++depth);
      if (c == ']' || c == '}') --depth;
      if (c == '[' || c == '{' || c == ',' || c == ':') ++extent.values;
    }
    const std::size_t end = end_of_string(text, quote + 1);
    extent.longest_token = std::max({extent.longest_token, quote - at, end - quote});
    at = end + 1;
  }
  return extent;
}

Result<Json> parse_json(std::string_view text) {
  if (measure_json(text).depth > max_nesting)
    return Error{fmt::format("nested over {} levels deep", max_nesting)};
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    // Drop the library's error code, and its quote of the input, which may hold a secret.
    std::string_view why = error.what();
    why.remove_prefix(why.find("] ") + 2);
    return Error{shorten(why.substr(0, why.find("; last read")), 200)};
  }
}

Json parse_trusted_json(std::string_view text) { return Json::parse(text); }

std::string to_text(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

const Json& value_at(const Json& root, std::string_view pointer) {
  static const Json null;
  const Json::json_pointer path{std::string(pointer)};
  return root.contains(path) ? root.at(path) : null;
}

std::string text_at(const Json& root, std::string_view pointer) {
  const Json& value = value_at(root, pointer);
  return value.is_string() ? value.get<std::string>() : std::string();
}

std::int64_t integer_at(const Json& root, std::string_view pointer) {
  const Json& value = value_at(root, pointer);
  return value.is_number_integer() ? value.get<std::int64_t>() : 0;
}

}  // namespace podpool
