#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace podpool::net {

/// An http or https URL, in the parts that a client needs.
struct Url {
  bool tls = false;
  std::string host;  // Without brackets.
  std::uint16_t port = 80;
  std::string path_prefix;  // Without a final slash.
  std::string user_info;    // `user:password`, decoded.

  /// Text without a scheme gets `default_scheme`. Errors never quote the text: it may be secret.
  static Result<Url> parse(std::string_view text, std::string_view default_scheme);

  [[nodiscard]] std::string authority() const;
  /// Without the user info, so it is safe to show.
  [[nodiscard]] std::string text() const;
  bool operator==(const Url&) const = default;
};

/// A request's target, split and decoded.
struct Target {
  std::vector<std::string> segments;
  std::map<std::string, std::string> query;

  static std::optional<Target> parse(std::string_view text);
};

/// Percent-encodes everything but letters, digits and `-._~`.
std::string encode(std::string_view text);

/// Appends `name=value` to a target's query.
void add_query(std::string& target, std::string_view name, std::string_view value);

}  // namespace podpool::net
