#include "profiles/demand_values.hpp"

#include <re2/re2.h>

#include <boost/algorithm/string/replace.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "base/text.hpp"

namespace podpool {
namespace {

Result<std::string> escape_for_url(std::string_view before, const std::string& value) {
  static const RE2 past_the_host("(?s)[A-Za-z]+://[^/?#]+[/?].*");
  if (!RE2::FullMatch(before, past_the_host))
    return Error{"a placeholder cannot choose the source's scheme, host or port"};
  if (!value.empty() && value.find_first_not_of('.') == std::string::npos)
    return Error{"a value in a URL cannot be dots alone"};
  return boost::urls::encode(value, boost::urls::unreserved_chars);
}

Result<std::string> escape_for_query(std::string_view before, const std::string& value) {
  // Whole strings and other text, and then the start of a string.
  static const RE2 in_a_string(
      R"re((?s)("(\\.|[^"\\])*"|'(\\.|[^'\\])*'|`[^`]*`|#[^\n]*\n|[^"'`#])*"(\\.|[^"\\])*)re");
  static const RE2 in_a_pattern(R"re((?s).*[=!]~\s*"(\\.|[^"\\])*)re");
  if (!RE2::FullMatch(before, in_a_string))
    return Error{R"(a placeholder must stand in double quotes, as in {queue="{{queue}}"})"};
  std::string quoted;
  append_json_string(quoted, RE2::FullMatch(before, in_a_pattern) ? RE2::QuoteMeta(value) : value);
  return quoted.substr(1, quoted.size() - 2);
}

}  // namespace

Result<std::string> escape_for_demand(std::span<const std::string> keys, std::string_view before,
                                      const std::string& value) {
  const std::string& key = keys.back();
  if (keys.size() == 2 && key != "http" && key != "prometheus") return value;
  if (key == "url") return escape_for_url(before, value);
  if (key == "query") return escape_for_query(before, value);
  if (key != "pointer") return Error{"must be the same for every pool of the profile"};
  return boost::replace_all_copy(boost::replace_all_copy(value, "~", "~0"), "/", "~1");
}

}  // namespace podpool
