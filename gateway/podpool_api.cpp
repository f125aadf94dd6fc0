#include "gateway/podpool_api.hpp"

#include <nlohmann/json.hpp>

namespace podpool::gateway {

void add_gateway(Json& credentials, std::string_view pool, const Settings& settings) {
  Json& gateway =
      credentials["gateway"] = {{"serverName", std::string(server_name_prefix).append(pool)},
                                {"dashboard", dashboard_route(pool, text_at(credentials, "/key"))},
                                {"address", nullptr}};
  if (!settings.proxy_address.empty()) gateway["address"] = settings.proxy_address;
}

Async<Answer> serve_podpool_api(Call call) {
  const auto& segments = call.path.segments;
  net::Request passed{.method = call.request.method == "HEAD" ? "GET" : call.request.method,
                      .target = "/v1" + call.path.from(0) + call.path.query,
                      .body = std::move(call.request.body)};
  if (!call.request.headers.get("Podpool-Passive").empty())
    passed.headers.add("Podpool-Passive", "true");
  Answer reply = co_await call.daemon->send(std::move(passed), call.token);
  if (!reply) co_return reply;

  const bool is_credentials =
      segments.size() > 2 && segments[0] == "pools" && segments[2] == "credentials";
  if (auto credentials =
          reply->status == 200 && is_credentials ? parse_json(reply->body) : Error()) {
    add_gateway(*credentials, segments[1], *call.settings);
    co_return json_answer(*credentials);
  }
  net::Response answer = text_answer(std::move(reply->body), reply->headers.get("Content-Type"));
  answer.status = reply->status;
  for (const char* name : {"Retry-After", "WWW-Authenticate", "Allow"}) {
    if (const std::string_view value = reply->headers.get(name); !value.empty())
      answer.headers.add(name, value);
  }
  co_return answer;
}

}  // namespace podpool::gateway
