#include "api/access_control.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "api/responses.hpp"
#include "base/address.hpp"
#include "base/log.hpp"
#include "base/system.hpp"
#include "base/text.hpp"

namespace podpool::api {

bool is_valid_key(std::string_view text) {
  return text.size() >= 16 && text.size() <= 256 &&
         std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
}

void AccessControl::configure(const Config& config) {
  // Pools outlast their profile.
  may_have_keys_ = may_have_keys_ || !config.profiles.empty() || !config.token_users.empty() ||
                   std::ranges::any_of(config.pools, &PoolSpec::hosts_scheduler);
  needs_token_ = config.auth.needs_token();
  hub_.configure(config.auth.jupyterhub_url);
  loopback_only_ = config.listen.is_loopback();
  allowed_hosts_ = config.auth.allowed_hosts;
  if (!config.advertise_host.empty()) allowed_hosts_.push_back(config.advertise_host);
  tokens_.clear();
  for (const TokenSpec& spec : config.auth.tokens) {
    if (const auto token = read_token_file(spec.file)) {
      tokens_.push_back({sha256(*token), {spec.pools, spec.read_only, spec.user, spec.logs}});
    } else {
      log::warn("a token is out of use", {{"error", token.error().message}});
    }
  }
}

Result<Identity, net::Response> AccessControl::identify(const net::Headers& headers) const {
  if (!needs_token_) {
    if (auto refusal = refuse_web_pages(headers)) return std::move(*refusal);
    return Identity{std::vector<Grant>(1)};
  }
  constexpr std::string_view scheme = "bearer ";
  const std::string_view header = headers.get("Authorization");
  if (to_lower(header.substr(0, scheme.size())) != scheme) {
    return problem(401, "this needs a token: send `Authorization: Bearer TOKEN`");
  }
  // Digests have one length, so the time of the comparison gives nothing away.
  const std::string_view text = trim(header.substr(scheme.size()));
  const Digest presented = sha256(text);
  Identity identity;
  for (const Token& token : tokens_) {
    if (same_digest(token.digest, presented)) identity.grants.push_back(token.grant);
  }
  if (!identity.grants.empty()) return identity;
  if (!hub_.could_know(text) && !(may_have_keys_ && is_valid_key(text))) {
    return problem(401, "the token is not valid");
  }
  return Identity{.unknown_token = std::string(text)};
}

/// A page can reach us under a name that its author points here, or under our own from afar.
std::optional<net::Response> AccessControl::refuse_web_pages(const net::Headers& headers) const {
  const std::string authority = to_lower(headers.get("Host"));
  if (!is_our_name(std::string(host_of(authority)))) {
    return problem(403, fmt::format("Host '{}' is not allowed; add it to auth.allowedHosts",
                                    shorten(authority, 100)));
  }
  const std::string origin = to_lower(headers.get("Origin"));
  if (origin.empty() || origin == "http://" + authority || origin == "https://" + authority) {
    return std::nullopt;
  }
  return problem(403, fmt::format("Origin '{}' is not allowed", shorten(origin, 100)));
}

bool AccessControl::is_our_name(const std::string& host) const {
  if (host.empty() || host == "localhost" || canonical_ip(host)) return true;
  if (std::ranges::count(allowed_hosts_, host) > 0) return true;
  // The names of a Service, none of which can be registered on the internet.
  return !loopback_only_ && (host.find('.') == std::string::npos || host.ends_with(".svc") ||
                             host.ends_with(".svc.cluster.local"));
}

}  // namespace podpool::api
