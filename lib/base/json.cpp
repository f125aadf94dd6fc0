#include "base/json.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace podpool {
namespace {

// Checked on the text, because the parser's own callback makes long lists quadratic.
bool nests_too_deeply(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') quoted = !quoted;
    if (quoted) {
      if (c == '\\') ++at;
    } else if (c == '[' || c == '{') {
      if (++depth > max_nesting) return true;
    } else if (c == ']' || c == '}') {
      --depth;
    }
  }
  return false;
}

}  // namespace

Result<Json> parse_json(std::string_view text) {
  if (nests_too_deeply(text)) return Error{fmt::format("nested over {} levels deep", max_nesting)};
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    // Drop the library's error code, and its quote of the input, which may hold a secret.
    std::string_view why = error.what();
    why.remove_prefix(why.find("] ") + 2);
    return Error{shorten(why.substr(0, why.find("; last read")), 200)};
  }
}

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
