#include "gateway/answers.hpp"

#include <nlohmann/json.hpp>

namespace podpool::gateway {

net::Response text_answer(std::string body, std::string_view content_type) {
  net::Response response{.body = std::move(body)};
  response.headers.add("Content-Type", content_type);
  response.headers.add("X-Content-Type-Options", "nosniff");
  response.headers.add("Cache-Control", "no-store");
  return response;
}

net::Response json_answer(const Json& body, int status) {
  net::Response response = text_answer(to_text(body), "application/json");
  response.status = status;
  return response;
}

net::Response error_answer(int status, std::string_view message) {
  net::Response response = json_answer({{"error", message}, {"detail", message}}, status);
  // Never Basic. A browser would keep that password, and send it for a dashboard's script too.
  if (status == 401) response.headers.add("WWW-Authenticate", "Bearer");
  if (status == 429 || status == 503) response.headers.add("Retry-After", "1");
  return response;
}

}  // namespace podpool::gateway
