#include "api/responses.hpp"

#include <fmt/core.h>

#include "base/json_writer.hpp"

namespace podpool::api {

net::Response text_response(std::string body, std::string_view content_type) {
  net::Response response{.body = std::move(body)};
  response.headers.add("Content-Type", content_type);
  response.headers.add("X-Content-Type-Options", "nosniff");
  return response;
}

net::Response json_response(std::string body, int status) {
  net::Response response = text_response(std::move(body += '\n'), "application/json");
  response.status = status;
  return response;
}

net::Response problem(int status, std::string_view detail, Duration retry_after) {
  std::string body = fmt::format(R"({{"type":"about:blank","title":"{}","status":{},"detail":)",
                                 net::status_phrase(status), status);
  append_json_string(body, detail);
  net::Response response = text_response(body + "}\n", "application/problem+json");
  response.status = status;
  if (status == 401) response.headers.add("WWW-Authenticate", "Bearer");
  if (status == 429 || status == 503) {
    response.headers.add(
        "Retry-After",
        std::to_string(std::chrono::ceil<std::chrono::seconds>(retry_after).count()));
  }
  return response;
}

net::Response too_many_calls(Duration retry_after) {
  return problem(429, "this caller has used far more than its share of the daemon; call less often",
                 retry_after);
}

net::Response problem(const Refusal& refusal) {
  constexpr auto statuses = std::to_array({503, 400, 409, 404, 429});  // By kind.
  net::Response response =
      problem(statuses.at(static_cast<std::size_t>(refusal.kind)), refusal.message);
  if (const auto& ending = refusal.ending) {
    JsonWriter out;
    out.open('{')
        .member("reason", name_of(ending->reason))
        .member("time", format_timestamp(ending->at));
    if (!ending->detail.empty()) out.member("detail", ending->detail);
    response.body.insert(response.body.rfind('}'), R"(,"ended":)" + out.close('}').take());
  }
  return response;
}

}  // namespace podpool::api
