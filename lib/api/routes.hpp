#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/access_control.hpp"
#include "io/async.hpp"
#include "net/message.hpp"

namespace podpool {
class Metrics;
class Instance;
}  // namespace podpool

namespace podpool::api {

struct JobCatalog;

/// What handlers work on. It outlives every request.
struct Services {
  Instance& instance;
  Metrics& metrics;
  const JobCatalog& jobs;
  const std::string& reload_error;  // Empty unless a rejected reload stands.
};

/// A request that has found its route and passed the access check.
struct Call {
  Services* services = nullptr;
  std::vector<std::string> parameters;  // The path's `{...}` segments, decoded.
  std::map<std::string, std::string> query;
  std::vector<Grant> grants;
  std::string body;
};

enum class Access : std::uint8_t {
  open,        // No token is needed.
  any_token,   // The handler shows each caller only what is its own.
  new_pool,    // For users and operators. The first parameter is the name.
  pool,        // The first parameter is a pool that the token must cover.
  everything,  // Not for users, nor for tokens that are limited to pools.
};

enum class Cost : std::uint8_t {
  light,
  heavy,  // Its work grows with the pools or the workers, so it takes turns.
};

enum class Content : std::uint8_t {
  status,
  output,  // What workers wrote, which can hold anything, and so takes a token with `logs`.
  secret,  // It lets its reader do more than read.
};

struct Route {
  std::string_view method;
  std::string_view path;
  Access access;
  Async<net::Response> (*handler)(Call call);
  Cost cost = Cost::light;
  Content content = Content::status;
};

std::span<const Route> routes();

}  // namespace podpool::api
