#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "io/async.hpp"

namespace podpool::net {

struct Destination {
  std::string ip;
  std::uint16_t port = 0;
  std::shared_ptr<void> place;  // It is held for as long as the connection lasts.
};

/// Chooses the TLS connections that a server passes on undecrypted, and where to.
class TlsRouter {
 public:
  enum class Direction : std::uint8_t { from_client, to_client };

  virtual ~TlsRouter() = default;

  [[nodiscard]] virtual bool takes(std::string_view server_name) const = 0;
  /// Nothing closes the connection.
  virtual Async<std::optional<Destination>> route(std::string server_name, std::string peer) = 0;

  /// `reason` is one of a few fixed words.
  virtual void on_refused(std::string_view reason, const std::string& peer,
                          std::string_view detail) = 0;
  virtual void on_bytes(Direction direction, std::size_t count) = 0;
};

}  // namespace podpool::net
