#pragma once

#include <memory>
#include <string>

#include "cli/options.hpp"
#include "config/config.hpp"
#include "kube/client.hpp"

/// From command-line options to a cluster client and a configuration.
namespace podpool::cli {

/// For a process that serves.
void configure_log(const LogOptions& options);

/// Each watch, client and running task has a connection, which the usual 1024 cannot hold.
void raise_open_file_limit();

Result<void> check_namespace(const ClusterOptions& options);

/// The option's namespace, else the file's, else that of the credentials, if there is a client.
std::string choose_namespace(const ClusterOptions& options, const std::string& from_file,
                             const kube::Client* client);

Result<std::shared_ptr<kube::Client>> connect_cluster(Runtime& runtime,
                                                      const ClusterOptions& options);

/// Empty if the configuration has no TLS.
Result<net::TlsIdentity> read_tls_identity(const Config& config);

/// Where a configuration comes from, so that it can be read again.
struct ConfigSource {
  std::string path;  // Empty: the Dask variables.
  ConfigContext context;

  [[nodiscard]] Result<Config> load() const;
};

/// `client` may be null, because a wrong configuration should be reported even with no cluster.
Result<ConfigSource> config_source(const std::string& path, const std::string& listen,
                                   const ClusterOptions& options, const kube::Client* client);

}  // namespace podpool::cli
