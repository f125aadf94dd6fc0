#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "net/tls_router.hpp"

namespace podpool::gateway {

/// The gateway's metrics, and its log of refusals. No label takes a caller's text.
class Meters {
 public:
  Meters();
  ~Meters();

  void on_request(std::string_view kind, int status);
  /// `detail` must hold no token and no dashboard's path.
  void on_refused(std::string_view reason, std::string_view peer, std::string_view detail);
  void on_bytes(net::TlsRouter::Direction direction, std::size_t count);

  /// In the Prometheus text format.
  [[nodiscard]] std::string render(int open_connections);

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace podpool::gateway
