#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "config/job_spec.hpp"
#include "profiles/fleet_spec.hpp"

namespace podpool {

struct ListenAddress {
  std::string host = "127.0.0.1";
  std::uint16_t port = 8780;

  /// `HOST:PORT`, `[IPV6]:PORT`, or `:PORT` for every interface.
  static Result<ListenAddress> parse(std::string_view text);
  [[nodiscard]] bool is_loopback() const;
  [[nodiscard]] bool is_wildcard() const { return host == "0.0.0.0" || host == "::"; }
  [[nodiscard]] std::string text() const;
  bool operator==(const ListenAddress&) const = default;
};

struct TokenSpec {
  std::filesystem::path file;
  std::optional<std::set<std::string, std::less<>>> pools;  // Unset: everything.
  std::string user;  // If set, it reaches the profiles and that user's pools alone.
  bool read_only = false;
  bool logs = true;  // Workers' logs. Off for a read-only token, unless it is asked for.
};

struct AuthSpec {
  std::vector<TokenSpec> tokens;
  std::string jupyterhub_url;
  bool disabled = false;
  std::vector<std::string> allowed_hosts;

  [[nodiscard]] bool needs_token() const { return !tokens.empty() || !jupyterhub_url.empty(); }
};

struct TlsSpec {
  std::filesystem::path cert_file;
  std::filesystem::path key_file;
};

struct Config : FleetSpec {
  BackendKind backend = BackendKind::kubernetes;
  ListenAddress listen;
  bool leader_election = true;
  std::string advertise_host;
  std::filesystem::path state_dir;
  std::optional<TlsSpec> tls;
  AuthSpec auth;
  std::vector<JobSpec> jobs;
  std::vector<std::filesystem::path> files;  // A change to any of these calls for a reload.
};

/// What the command line and the credentials add to a configuration.
struct ConfigContext {
  std::optional<ListenAddress> listen;
  std::string namespace_flag;
  std::string credentials_namespace = "default";
};

Result<Config> load_config(const std::filesystem::path& path, const ConfigContext& context);

/// The first key that differs and that a running daemon cannot change.
std::optional<std::string_view> key_that_needs_restart(const Config& running, const Config& fresh);

/// Throws InputError.
Config read_config(const Field& root, const ConfigContext& context);

}  // namespace podpool
