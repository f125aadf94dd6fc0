#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace podpool::net {

/// What the first bytes of a connection say.
struct Greeting {
  enum class Kind : std::uint8_t { incomplete, not_tls, invalid, tls };

  Kind kind = Kind::incomplete;
  std::string server_name;  // In lower case. Empty if it names none.
};

/// OpenSSL reads the ClientHello, and is stopped before it answers.
Greeting read_greeting(std::string_view bytes);

}  // namespace podpool::net
