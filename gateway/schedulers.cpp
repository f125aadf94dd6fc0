#include "gateway/schedulers.hpp"

#include <nlohmann/json.hpp>

#include "gateway/paths.hpp"
#include "gateway/reports.hpp"
#include "input/names.hpp"

namespace podpool::gateway {
namespace {

// Each is a connection to the daemon, which takes 1,024.
constexpr int max_lookups = 256;
constexpr int max_lookups_for_a_pool = 64;

}  // namespace

Schedulers::Schedulers(DaemonCalls& daemon, Meters& meters, const Settings& settings)
    : daemon_(daemon),
      meters_(meters),
      lookups_(max_lookups, max_lookups_for_a_pool),
      connections_(settings.max_connections, settings.max_owner_connections) {}

Async<Outcome<net::Destination>> Schedulers::find(std::string pool) {
  if (!is_dns_label(pool)) co_return Failure{404, "no_such_pool", "no pool can have this name"};
  const auto lookup = lookups_.take(pool);
  if (!lookup)
    co_return Failure{503, "too_many_connections", "too many connections are being opened at once"};
  const auto status = co_await daemon_.call("GET", pool_path(pool), token_, "");
  if (!status) {
    // The daemon's words are for the gateway's token, and may say why another user's pool ended.
    const Failure& failure = status.error();
    if (failure.status == 404)
      co_return Failure{404, failure.reason, "there is no pool '" + pool + "'"};
    co_return Failure{503, "daemon_unavailable",
                      "the gateway cannot ask about pools: " + failure.message};
  }
  auto destination = scheduler_of(*status);
  if (!destination) co_return destination;
  const std::string owner = text_at(*status, "/owner");
  destination->place = connections_.take(owner.empty() ? "pool " + pool : "user " + owner);
  if (destination->place) co_return destination;
  co_return Failure{503, "too_many_connections",
                    "there is no room for another connection to pool '" + pool + "'"};
}

bool Schedulers::takes(std::string_view server_name) const {
  return server_name.starts_with(server_name_prefix);
}

Async<std::optional<net::Destination>> Schedulers::route(std::string server_name,
                                                         std::string peer) {
  auto found = co_await find(server_name.substr(server_name_prefix.size()));
  if (found) co_return std::move(*found);
  meters_.on_refused(found.error().reason, peer, found.error().message);
  co_return std::nullopt;
}

}  // namespace podpool::gateway
