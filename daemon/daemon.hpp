#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "api/dispatcher.hpp"
#include "api/job_routes.hpp"
#include "backend/local/backend.hpp"
#include "cli/setup.hpp"
#include "control/instance.hpp"
#include "io/event_loop.hpp"
#include "io/file_watch.hpp"
#include "net/http_server.hpp"

namespace podpool {

/// Where workers run: on a cluster if there is a client, and otherwise on this machine.
struct Platform {
  std::shared_ptr<kube::Client> client;
  std::filesystem::path state_dir;
};

/// Wires the parts of `podpool serve` together, and reloads and stops them.
class Daemon {
 public:
  Daemon(EventLoop& loop, cli::ConfigSource source, Config config);

  Result<void> start(const Platform& platform);
  /// Returns the exit status once `stop` has been called and has run its course.
  Async<int> run();

  void reload();
  void stop();

 private:
  Result<void> start_pools(const Platform& platform);
  [[nodiscard]] Result<Config> read_fresh_config() const;
  void retry_rejected_reload();
  [[nodiscard]] FleetSpec fleet_spec() const;
  void apply_credentials();
  [[nodiscard]] LeaderAddress address() const;
  Async<> shut_down();

  EventLoop& loop_;
  cli::ConfigSource source_;
  Config config_;
  Metrics metrics_;
  api::AccessControl access_{loop_};
  api::JobCatalog jobs_;
  std::unique_ptr<Backend> cluster_backend_;
  std::unique_ptr<LocalBackend> local_backend_;
  std::unique_ptr<LeaseStore> lease_store_;
  std::optional<Instance> instance_;
  std::optional<api::Dispatcher> dispatcher_;
  std::unique_ptr<net::HttpServer> server_;
  std::string fingerprint_;
  std::string reload_error_;
  FileWatch config_files_;
  FileWatch credential_files_;
  Instant retry_reload_at_ = never;
  Condition stop_requested_;
  bool stopping_ = false;
};

}  // namespace podpool
