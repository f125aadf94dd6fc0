#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// What a request's path and headers ask for. A proxy may put any prefix before a path.
namespace podpool::gateway {

inline constexpr std::string_view server_name_prefix = "daskgateway-";

struct Path {
  enum class Kind : std::uint8_t { unknown, health, metrics, dask_api, podpool_api, dashboard };

  Kind kind = Kind::unknown;
  /// Those after `api`, `v1` or `clusters`, as they were sent. A final slash gives an empty one.
  std::vector<std::string> segments;
  std::string query;  // With its `?`, or empty.

  /// The segments from this one on, as a path.
  [[nodiscard]] std::string from(std::size_t first) const;
  [[nodiscard]] std::optional<std::string> parameter(std::string_view name) const;
};

Path read_path(std::string_view target);

/// From `Bearer`, `jupyterhub` or `token`, or the password of `Basic`. Nothing if there is no
/// header.
std::optional<std::string> token_in(std::string_view authorization);

/// The part of a dashboard's path that cannot be guessed. The scheduler works it out alike.
std::string dashboard_secret(std::string_view certificate_key);
std::string dashboard_route(std::string_view pool, std::string_view certificate_key);

}  // namespace podpool::gateway
