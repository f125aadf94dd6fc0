#include "gateway/paths.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/text.hpp"
#include "crypto/crypto.hpp"
#include "input/names.hpp"
#include "net/url.hpp"

namespace podpool::gateway {
namespace {

constexpr std::size_t secret_digits = 32;

Path::Kind kind_of(std::span<const std::string_view> rest) {
  using enum Path::Kind;
  if (rest.size() < 2) return unknown;
  if (rest[0] == "api")
    return rest[1] == "v1" || rest[1] == "version" || rest[1] == "health" ? dask_api : unknown;
  if (rest[0] == "v1") return podpool_api;
  const bool is_dashboard = rest[0] == "clusters" && rest.size() > 2 && is_dns_label(rest[1]) &&
                            rest[2].size() == secret_digits;
  return is_dashboard ? dashboard : unknown;
}

}  // namespace

std::string Path::from(std::size_t first) const {
  std::string path;
  for (std::size_t i = first; i < segments.size(); ++i) path += "/" + segments[i];
  return path;
}

std::optional<std::string> Path::parameter(std::string_view name) const {
  const auto target = net::Target::parse("/" + query);
  if (!target || !target->query.contains(std::string(name))) return std::nullopt;
  return target->query.at(std::string(name));
}

Path read_path(std::string_view target) {
  const auto is_plain = [](char c) { return c > ' ' && c <= '~'; };
  if (!target.starts_with('/') || !std::ranges::all_of(target, is_plain)) return {};
  const std::string_view path = target.substr(0, target.find('?'));
  if (path == "/healthz") return {Path::Kind::health};
  if (path == "/metrics") return {Path::Kind::metrics};

  const std::vector<std::string_view> all = split(path.substr(1), '/');
  if (std::ranges::count(all, "..") > 0) return {};
  for (std::span rest(all); !rest.empty(); rest = rest.subspan(1)) {
    if (const Path::Kind kind = kind_of(rest); kind != Path::Kind::unknown) {
      return {kind, {rest.begin() + 1, rest.end()}, std::string(target.substr(path.size()))};
    }
  }
  return {};
}

std::optional<std::string> token_in(std::string_view authorization) {
  if (authorization.empty()) return std::nullopt;
  const std::size_t space = std::min(authorization.find(' '), authorization.size());
  const std::string scheme = to_lower(authorization.substr(0, space));
  const std::string_view given = trim(authorization.substr(space));
  if (scheme == "bearer" || scheme == "jupyterhub" || scheme == "token") return std::string(given);
  const std::string pair = scheme == "basic" ? base64_decode(given).value_or("") : "";
  const std::size_t colon = pair.find(':');
  return colon == std::string::npos ? "" : pair.substr(colon + 1);
}

std::string dashboard_secret(std::string_view certificate_key) {
  return hex_digest_of("dashboard " + std::string(certificate_key)).substr(0, secret_digits);
}

std::string dashboard_route(std::string_view pool, std::string_view certificate_key) {
  return fmt::format("/clusters/{}/{}/status", pool, dashboard_secret(certificate_key));
}

}  // namespace podpool::gateway
