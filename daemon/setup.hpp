#pragma once

#include <memory>
#include <string>

#include "kube/client.hpp"
#include "options.hpp"
#include "spec/config.hpp"

/// From command-line options to a cluster client and a configuration.
namespace podpool::cli {

Result<std::shared_ptr<kube::Client>> connect_cluster(Runtime& runtime,
                                                      const ClusterOptions& options);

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
