#include "cli/setup.hpp"

#include <sys/resource.h>

#include "base/log.hpp"
#include "config/dask_variables.hpp"
#include "input/names.hpp"

namespace podpool::cli {

Result<void> check_namespace(const ClusterOptions& options) {
  if (options.namespace_name.empty() || is_dns_label(options.namespace_name)) return {};
  return Error{"--namespace: '" + options.namespace_name + "' is not a valid namespace name"};
}

void configure_log(const LogOptions& options) {
  const std::map<std::string, log::Level> levels{{"debug", log::Level::debug},
                                                 {"info", log::Level::info},
                                                 {"warn", log::Level::warn},
                                                 {"error", log::Level::error}};
  log::set_level(levels.at(options.level));
  log::set_format(options.format == "json" ? log::Format::json : log::Format::text);
  log::never_block();
}

void raise_open_file_limit() {
  constexpr rlim_t wanted = 65536;
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= wanted) return;
  limit.rlim_cur = std::min(wanted, limit.rlim_max);
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

std::string choose_namespace(const ClusterOptions& options, const std::string& from_file,
                             const kube::Client* client) {
  if (!options.namespace_name.empty()) return options.namespace_name;
  return from_file.empty() && client != nullptr ? client->access().namespace_name : from_file;
}

Result<std::shared_ptr<kube::Client>> connect_cluster(Runtime& runtime,
                                                      const ClusterOptions& options) {
  if (const auto valid = check_namespace(options); !valid) return valid.error();
  return kube::Client::create(runtime,
                              {options.kubeconfig, options.context, process_environment()});
}

Result<net::TlsIdentity> read_tls_identity(const Config& config) {
  if (!config.tls) return net::TlsIdentity();
  return net::TlsIdentity::from_files(config.tls->cert_file, config.tls->key_file);
}

Result<Config> ConfigSource::load() const {
  if (path.empty()) return config_from_dask_variables(process_environment(), context);
  return load_config(path, context);
}

Result<ConfigSource> config_source(const std::string& path, const std::string& listen,
                                   const ClusterOptions& options, const kube::Client* client) {
  if (const auto valid = check_namespace(options); !valid) return valid.error();
  ConfigSource source{path, {.namespace_flag = options.namespace_name}};
  if (client != nullptr) source.context.credentials_namespace = client->access().namespace_name;
  if (!listen.empty()) {
    const auto address = ListenAddress::parse(listen);
    if (!address) return address.error().during("--listen");
    source.context.listen = *address;
  }
  return source;
}

}  // namespace podpool::cli
