#pragma once

#include "gateway/front.hpp"
#include "io/event_loop.hpp"
#include "io/file_watch.hpp"

namespace podpool::gateway {

/// The one way in from outside the pod network. It keeps no state, and has no controller.
class Gateway {
 public:
  Gateway(EventLoop& loop, Settings settings, std::shared_ptr<net::HttpClient> daemon);

  /// Reads the token and the certificate.
  Result<void> load_credentials();
  Result<void> listen();
  /// Until it is stopped, and its connections have had their time.
  Async<int> run();
  /// A second call does not wait for connections.
  void stop();

 private:
  enum class Stage : std::uint8_t { serving, draining, done };

  Async<> drain();

  EventLoop& loop_;
  Settings settings_;
  Meters meters_;
  DaemonCalls daemon_;
  Schedulers schedulers_{daemon_, meters_, settings_};
  Front front_{settings_, daemon_, schedulers_, meters_};
  net::TlsContext tls_;
  FileWatch files_;
  Stage stage_ = Stage::serving;
  Condition stage_changed_;
  std::unique_ptr<net::HttpServer> server_;
};

}  // namespace podpool::gateway
