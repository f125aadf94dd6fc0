#include "net/url.hpp"

#include <fmt/core.h>

#include <boost/url.hpp>

namespace podpool::net {

namespace urls = boost::urls;

Result<Url> Url::parse(std::string_view text, std::string_view default_scheme) {
  std::string whole(text);
  if (text.find("://") == std::string_view::npos)
    whole = fmt::format("{}://{}", default_scheme, text);
  const auto parsed = urls::parse_uri(whole);
  if (!parsed || parsed->encoded_host().empty()) return Error{"not a URL like https://host:port"};

  Url url;
  url.tls = parsed->scheme_id() == urls::scheme::https;
  if (!url.tls && parsed->scheme_id() != urls::scheme::http) {
    return Error{fmt::format("the scheme '{}' is not supported", std::string(parsed->scheme()))};
  }
  url.host = parsed->host_address();
  url.port = url.tls ? 443 : 80;
  if (parsed->has_port()) url.port = parsed->port_number();
  if (url.port == 0) return Error{"the port must be from 1 to 65535"};
  url.path_prefix = std::string_view(parsed->encoded_path());
  while (url.path_prefix.ends_with('/')) url.path_prefix.pop_back();
  url.user_info = parsed->userinfo();
  return url;
}

std::string Url::authority() const {
  if (host.find(':') == std::string::npos) return fmt::format("{}:{}", host, port);
  return fmt::format("[{}]:{}", host, port);
}

std::string Url::text() const { return (tls ? "https://" : "http://") + authority() + path_prefix; }

std::optional<Target> Target::parse(std::string_view text) {
  const auto parsed = urls::parse_origin_form(text);
  if (!parsed) return std::nullopt;
  Target target;
  for (std::string segment : parsed->segments()) target.segments.push_back(std::move(segment));
  if (!target.segments.empty() && target.segments.back().empty()) target.segments.pop_back();
  if (parsed->has_query()) {
    for (const auto& param : parsed->params()) target.query[param.key] = param.value;
  }
  return target;
}

std::string encode(std::string_view text) { return urls::encode(text, urls::unreserved_chars); }

void add_query(std::string& target, std::string_view name, std::string_view value) {
  target += target.find('?') == std::string::npos ? '?' : '&';
  target.append(name).append(1, '=').append(encode(value));
}

}  // namespace podpool::net
