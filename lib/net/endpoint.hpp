#pragma once

#include <optional>
#include <string>

#include "base/result.hpp"
#include "net/tls.hpp"
#include "net/url.hpp"

namespace podpool::net {

/// A server, and how to reach it.
struct Endpoint {
  Url url;
  TlsClientOptions tls;
  std::optional<Url> proxy;

  bool operator==(const Endpoint&) const = default;
};

/// An exchange that got no complete answer.
struct NetError {
  std::string message;
  bool sent = false;       // The server may have acted on the request.
  bool in_tls = false;     // The handshake failed, so a certificate may have been replaced.
  bool withdrawn = false;  // The caller no longer wanted it sent.
};

template <class T>
using NetResult = Result<T, NetError>;

}  // namespace podpool::net
