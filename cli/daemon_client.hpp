#pragma once

#include <memory>
#include <string>

#include "base/json.hpp"
#include "cli/console.hpp"
#include "cli/options.hpp"
#include "io/event_loop.hpp"
#include "net/http_client.hpp"

namespace podpool::cli {

struct DaemonError {
  int status = 0;  // 0 if no answer came.
  std::string message;

  /// Prints the message, and returns the exit status for it.
  [[nodiscard]] int report() const;
  [[nodiscard]] bool is_transient() const { return status == 0 || status == 503; }
};

/// `/pools/NAME`.
std::string pool_path(std::string_view pool);

Result<net::Endpoint> find_daemon(const DaemonOptions& options);

/// The command line's side of the HTTP API.
class DaemonClient {
 public:
  static Result<DaemonClient> create(const DaemonOptions& options);

  /// From now on its calls keep no pool alive.
  void only_look_on() { is_passive_ = true; }

  /// `path` follows `/v1`. A 503 is repeated a few times.
  [[nodiscard]] Async<Result<Json, DaemonError>> call(std::string method, std::string path,
                                                      std::string body) const;
  /// For a route that answers in plain text.
  [[nodiscard]] Async<Result<std::string, DaemonError>> send(std::string method, std::string path,
                                                             std::string body) const;

 private:
  std::shared_ptr<net::HttpClient> http_;
  std::string token_;
  bool is_passive_ = false;
};

/// Runs a subcommand that talks to the daemon, and returns its exit status.
template <class Options>
int with_daemon(const Options& options, Async<int> (*command)(DaemonClient, Options)) {
  EventLoop loop;
  const auto client = DaemonClient::create(options.daemon);
  if (!client) return fail(exit_usage, client.error().message);
  return loop.run(command(*client, options));
}

}  // namespace podpool::cli
