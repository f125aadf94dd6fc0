#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "base/time.hpp"
#include "net/endpoint.hpp"

namespace podpool::gateway {

struct Settings {
  std::string ip;
  std::uint16_t port = 0;
  net::Endpoint daemon;
  std::filesystem::path token_file;  // Empty if the daemon takes none.
  std::filesystem::path cert_file;   // These two are empty for plain HTTP.
  std::filesystem::path key_file;
  std::string profile;
  std::string proxy_address;  // Where clients reach this port, if not where they reach its HTTP.
  Duration start_timeout{};
  Duration drain_timeout{};
  int max_connections = 0;
  int max_owner_connections = 0;
};

}  // namespace podpool::gateway
