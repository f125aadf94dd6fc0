#include "config/config.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/url/parse.hpp>
#include <nlohmann/json.hpp>

#include "base/address.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "input/names.hpp"
#include "pods/selector_overlap.hpp"

namespace podpool {
namespace {

PoolSetting setting_of(const Config& config) { return {config.backend, config.namespace_name}; }

void read_pools(const Field& field, Config& config) {
  Resources least;
  for (const auto& [name, entry] : field.entries()) {
    const PoolSpec& pool = config.pools.emplace_back(read_pool(name, entry, setting_of(config)));
    if (const auto why = config.budget.rules_out(pool.least_requests())) entry.fail(*why);
    least += pool.pod_requests * pool.policy.min;
    if (pool.scheduler) least += pool.scheduler->requests;
    if (const auto resource = least.excess_over(config.budget.total.resources)) {
      entry["min"].fail(fmt::format("the pools' minimums need more than the budget's {}",
                                    config.budget.total.resources.describe(*resource)));
    }
    if (entry["templateFile"]) config.files.push_back(entry["templateFile"].path());
  }
  if (const auto overlap = find_selector_overlap(config.pools)) {
    const auto [captor, captive] = *overlap;
    field[captor->name]["selector"].fail(fmt::format("'{}' also matches the pods of pool '{}'",
                                                     captor->selector.text(), captive->name));
  }
  for (const PoolSpec& pool : config.pools) {
    const PoolSpec* captor =
        pool.scheduler ? find_captor(config.pools, scheduler_spec_of(pool)) : nullptr;
    if (captor != nullptr) {
      field[captor->name]["selector"].fail(
          fmt::format("also matches the scheduler of pool '{}'", pool.name));
    }
  }
}

void read_profiles(const Field& field, Config& config) {
  for (const auto& [name, entry] : field.entries()) {
    const Profile& profile =
        config.profiles.emplace_back(read_profile(name, entry, setting_of(config)));
    if (entry["templateFile"]) config.files.push_back(entry["templateFile"].path());
    if (const PoolSpec* captor = find_captor(config.pools, profile.sample)) {
      entry.fail(fmt::format("its pods match the selector of pool '{}'", captor->name));
    }
  }
}

std::string read_url(const Field& field, std::string_view what) {
  std::string text = field.text();
  const auto url = boost::urls::parse_absolute_uri(text);
  if (!url || (url->scheme() != "http" && url->scheme() != "https") || url->host().empty() ||
      url->has_query() || url->has_userinfo()) {
    field.fail(fmt::format("must be {}", what));
  }
  return text;
}

TokenSpec read_token(const Field& field, Config& config) {
  field.allow_keys({"file", "pools", "user", "groups", "readOnly", "logs"});
  TokenSpec token{.file = field["file"].path(), .read_only = field["readOnly"].boolean_or(false)};
  static_cast<void>(field["file"].value_of(read_token_file(token.file)));
  token.logs = field["logs"].boolean_or(!token.read_only);
  if (field.json().contains("user")) {
    token.user = field["user"].text();
    if (!is_user_name(token.user)) field["user"].fail("must be one line of 1 to 255 bytes");
    if (field.json().contains("pools")) field["pools"].fail("cannot be combined with `user`");
    const auto groups = field["groups"].texts();
    config.token_users[token.user].insert(groups.begin(), groups.end());
  } else if (field["groups"]) {
    field["groups"].fail("goes only with `user`");
  }
  if (!field.json().contains("pools")) return token;
  // Commenting out the last entry of the list must not open every pool.
  if (!field["pools"]) field["pools"].fail("has no value; list pools, or remove it to allow all");
  token.pools.emplace();
  for (const Field& item : field["pools"].items()) {
    const std::string name = item.text();
    if (!std::ranges::binary_search(config.pools, name, {}, &PoolSpec::name)) {
      item.fail(fmt::format("there is no pool '{}'", name));
    }
    token.pools->insert(name);
  }
  return token;
}

void read_auth(const Field& field, Config& config) {
  field.allow_keys({"tokens", "jupyterhub", "disabled", "allowedHosts"});
  AuthSpec& auth = config.auth;
  auth.disabled = field["disabled"].boolean_or(false);
  for (const Field& item : field["tokens"].items()) auth.tokens.push_back(read_token(item, config));
  for (const auto& host : field["allowedHosts"].texts()) {
    auth.allowed_hosts.push_back(to_lower(host));
  }
  if (const Field hub = field["jupyterhub"]) {
    hub.allow_keys({"url"});
    auth.jupyterhub_url = read_url(hub["url"], "the hub's API, like http://hub:8081/hub/api");
  }
  if (auth.disabled && auth.needs_token()) {
    field["disabled"].fail("cannot be set with `tokens` or `jupyterhub`");
  }
}

void require_tokens_where_needed(const Field& root, const Config& config) {
  if (config.auth.disabled || config.auth.needs_token()) return;
  constexpr std::string_view remedy = "needs `auth.tokens`, or `auth: {disabled: true}`";
  if (!config.listen.is_loopback()) {
    root["listen"].fail(fmt::format("listening on {} {}", config.listen.text(), remedy));
  }
  if (!config.jobs.empty()) root["jobs"].fail(fmt::format("serving jobs {}", remedy));
  const auto refuse_blocks = [&](const char* list, const PoolSpec& pool) {
    if (pool.policy.mode != PoolMode::blocks) return;
    root[list][pool.name]["mode"].fail(
        fmt::format("a blocks pool runs its callers' commands, so it {}", remedy));
  };
  for (const PoolSpec& pool : config.pools) refuse_blocks("pools", pool);
  for (const Profile& profile : config.profiles) refuse_blocks("profiles", profile.sample);
}

}  // namespace

Result<ListenAddress> ListenAddress::parse(std::string_view text) {
  const auto colon = text.rfind(':');
  const auto port = parse_integer<std::uint16_t>(text.substr(colon + 1));
  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (host.empty()) host = "0.0.0.0";
  if (host == "localhost") host = "127.0.0.1";
  const auto ip = canonical_ip(host);
  if (colon == std::string_view::npos || !port || !ip ||
      bracketed != (host.find(':') != std::string_view::npos)) {
    return Error{fmt::format("'{}' is not an address like 127.0.0.1:8780 or [::]:8780", text)};
  }
  return ListenAddress{*ip, *port};
}

bool ListenAddress::is_loopback() const { return is_loopback_ip(host); }

std::string ListenAddress::text() const { return fmt::format("{}:{}", url_host(host), port); }

Config read_config(const Field& root, const ConfigContext& context) {
  if (!root) root.fail("the configuration is empty; it needs `pools`");
  root.allow_keys({"backend", "listen", "namespace", "leaderElection", "leaseName", "advertiseHost",
                   "stateDir", "tls", "auth", "pools", "profiles", "budget", "jobs", "serviceUrl"});
  Config config;
  if (root["backend"] && root["backend"].one_of({"kubernetes", "local"}) == "local") {
    config.backend = BackendKind::local;
  }
  if (const Field listen = root["listen"]) {
    config.listen = listen.value_of(ListenAddress::parse(listen.text()));
  }
  config.listen = context.listen.value_or(config.listen);

  config.namespace_name = context.credentials_namespace;
  if (root["namespace"]) config.namespace_name = root["namespace"].dns_label();
  if (!context.namespace_flag.empty()) config.namespace_name = context.namespace_flag;

  config.leader_election = root["leaderElection"].boolean_or(true);
  if (root["leaseName"]) config.lease_name = root["leaseName"].dns_label();
  if (const Field host = root["advertiseHost"]) {
    config.advertise_host = host.text();
    if (!canonical_ip(host.text()) && !is_dns_subdomain(host.text())) {
      host.fail("must be an IP address or a host name, without a port");
    }
  }
  if (const Field url = root["serviceUrl"]) {
    config.daemon_access.url =
        read_url(url, "where pods reach the daemon, like http://podpool.dask.svc:8780");
  }
  if (root["stateDir"]) config.state_dir = root["stateDir"].path();
  if (const Field tls = root["tls"]) {
    tls.allow_keys({"certFile", "keyFile", "caFile"});
    config.tls = TlsSpec{tls["certFile"].path(), tls["keyFile"].path()};
    static_cast<void>(tls["certFile"].value_of(read_file(config.tls->cert_file)));
    static_cast<void>(tls["keyFile"].value_of(read_file(config.tls->key_file)));
    if (const Field ca = tls["caFile"]) {
      config.daemon_access.ca_pem = ca.value_of(read_file(ca.path()));
      config.files.push_back(ca.path());
    }
  }

  if (!root["pools"] && !root["profiles"] && !root["jobs"]) {
    root["pools"].fail("is required; `pools: {}` runs none");
  }
  config.budget = read_budget(root["budget"]);
  read_pools(root["pools"], config);
  read_profiles(root["profiles"], config);
  config.jobs = read_jobs(root["jobs"], config.namespace_name);
  if (!config.jobs.empty() && config.backend == BackendKind::local) {
    root["jobs"].fail("need a cluster, so they cannot go with `backend: local`");
  }
  read_auth(root["auth"], config);
  require_tokens_where_needed(root, config);
  return config;
}

std::optional<std::string_view> key_that_needs_restart(const Config& running, const Config& fresh) {
  if (running.backend != fresh.backend) return "backend";
  if (running.listen != fresh.listen) return "listen";
  if (running.namespace_name != fresh.namespace_name) return "namespace";
  if (running.leader_election != fresh.leader_election) return "leaderElection";
  if (running.lease_name != fresh.lease_name) return "leaseName";
  if (running.state_dir != fresh.state_dir) return "stateDir";
  if (running.tls.has_value() != fresh.tls.has_value()) return "tls";
  return std::nullopt;
}

Result<Config> load_config(const std::filesystem::path& path, const ConfigContext& context) {
  return read_input([&] {
    const Document document = Document::load(path);
    Config config = read_config(document.root(), context);
    config.files.push_back(path);
    return config;
  });
}

}  // namespace podpool
