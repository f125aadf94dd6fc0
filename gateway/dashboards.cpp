#include "gateway/dashboards.hpp"

#include "base/text.hpp"
#include "net/relay.hpp"

namespace podpool::gateway {
namespace {

constexpr Duration dashboard_timeout = 30s;
// With no `allow-same-origin`, its scripts reach nothing of the gateway's or the hub's origin.
constexpr std::string_view sandbox =
    "sandbox allow-scripts allow-popups allow-forms allow-downloads allow-modals";

void copy_headers(const net::Headers& from, net::Headers& to,
                  std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (const std::string_view value = from.get(name); !value.empty()) to.add(name, value);
  }
}

bool wants_websocket(const net::Request& request) {
  return to_lower(request.headers.get("Upgrade")) == "websocket";
}

/// Jupyter takes its token from the query too.
std::string without_secrets(std::string_view query) {
  std::string kept;
  for (const std::string_view part : split(query.substr(query.empty() ? 0 : 1), '&')) {
    if (part.empty() || part.starts_with("token=") || part.starts_with("_xsrf=")) continue;
    kept.append(kept.empty() ? "?" : "&").append(part);
  }
  return kept;
}

/// As a relative address, since a proxy may have taken a prefix off. Empty if it leads elsewhere.
std::string location_within(std::string_view location, const Path& path) {
  // A browser drops tabs, and takes `%2e` for a dot.
  if (location.find_first_of(":\\\t") != location.npos || location.find("..") != location.npos ||
      to_lower(location).find("%2e") != location.npos || location.starts_with("//"))
    return "";
  if (!location.starts_with('/')) return "./" + std::string(location);
  std::string up = ".";
  for (std::size_t i = 3; i < path.segments.size(); ++i) up += "/..";
  return up + std::string(location);
}

}  // namespace

net::Request request_for_dashboard(const net::Request& request, const Path& path) {
  net::Request passed{.method = request.method,
                      .target = path.from(1) + without_secrets(path.query),
                      .body = request.body};
  copy_headers(request.headers, passed.headers,
               {"Accept", "Accept-Encoding", "Accept-Language", "Content-Type", "If-None-Match",
                "If-Modified-Since"});
  passed.headers.add("Connection", wants_websocket(request) ? "Upgrade" : "close");
  if (wants_websocket(request)) {
    copy_headers(request.headers, passed.headers,
                 {"Upgrade", "Sec-WebSocket-Key", "Sec-WebSocket-Version", "Sec-WebSocket-Protocol",
                  "Sec-WebSocket-Extensions"});
  }
  return passed;
}

Answer answer_from_dashboard(net::Response answer, const net::Request& request, const Path& path) {
  const bool is_upgrade = answer.status == 101 && wants_websocket(request);
  if (!is_upgrade && (answer.status < 200 || answer.status > 599))
    return Failure{502, "bad_dashboard", "the dashboard's answer makes no sense"};
  const net::Headers given = std::exchange(answer.headers, {});
  net::Headers& headers = answer.headers;
  if (is_upgrade) {
    headers.add("Upgrade", "websocket");
    copy_headers(given, headers,
                 {"Sec-WebSocket-Accept", "Sec-WebSocket-Protocol", "Sec-WebSocket-Extensions"});
    return answer;
  }
  copy_headers(given, headers,
               {"Content-Type", "Content-Length", "Transfer-Encoding", "Content-Encoding",
                "Cache-Control", "ETag", "Last-Modified"});
  if (const std::string_view location = given.get("Location"); !location.empty()) {
    if (const std::string own = location_within(location, path); !own.empty())
      headers.add("Location", own);
  }
  // A notebook's server adds this when it shows its user's own cluster in JupyterLab's panels,
  // whose requests need that server's cookie. No browser sends it for a page.
  constexpr std::string_view through_own_server = "X-ProxyContextPath";
  if (request.headers.get(through_own_server).empty())
    headers.add("Content-Security-Policy", sandbox);
  headers.add("Vary", through_own_server);
  headers.add("Referrer-Policy", "no-referrer");
  headers.add("X-Content-Type-Options", "nosniff");
  return answer;
}

Async<Answer> serve_dashboard(Schedulers* schedulers, net::Request request, Path path) {
  auto destination = co_await schedulers->find(path.segments.front());
  if (!destination) co_return destination.error();
  ++destination->port;  // The dashboard's follows the scheduler's.
  auto answer = co_await net::relay(std::move(*destination), request_for_dashboard(request, path),
                                    dashboard_timeout);
  if (!answer)
    co_return Failure{502, "unreachable",
                      "the dashboard of pool '" + path.segments.front() + "' does not answer"};
  co_return answer_from_dashboard(std::move(*answer), request, path);
}

}  // namespace podpool::gateway
