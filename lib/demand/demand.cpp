#include "demand/demand.hpp"

#include <fmt/core.h>

#include <boost/url.hpp>
#include <nlohmann/json.hpp>

namespace podpool {
namespace {

namespace urls = boost::urls;

constexpr Duration shortest_interval = 100ms;
constexpr Duration default_timeout = 5s;

urls::url read_source_url(const Field& field) {
  const std::string text = field.text();
  const auto url = urls::parse_absolute_uri(text);
  const bool is_http =
      url && (url->scheme_id() == urls::scheme::http || url->scheme_id() == urls::scheme::https);
  // No message quotes it, since it may hold a password.
  if (!is_http || url->encoded_host().empty() || (url->has_port() && url->port_number() == 0))
    field.fail("must be a URL like http://host:port/path, with its special characters encoded");
  if (url->has_userinfo()) field.fail("cannot hold a password; give `username` and `passwordFile`");
  return *url;
}

Fetch read_fetch(const Field& field, const urls::url& url) {
  const auto file = [&](const char* key) {
    return field[key] ? field[key].path() : std::filesystem::path();
  };
  if (field["username"] && !field["passwordFile"]) field["username"].fail("needs `passwordFile`");
  if (field["passwordFile"] && !field["username"]) field["passwordFile"].fail("needs `username`");
  if (field["tokenFile"] && field["username"])
    field["tokenFile"].fail("cannot be combined with `username`");
  if (field["caFile"] && url.scheme_id() != urls::scheme::https)
    field["caFile"].fail("goes only with an https URL");
  const std::string target(url.encoded_target());
  return {.origin = std::string(url.encoded_origin()),
          .target = target.starts_with('/') ? target : "/" + target,
          .token_file = file("tokenFile"),
          .username = field["username"].text_or(""),
          .password_file = file("passwordFile"),
          .ca_file = file("caFile")};
}

Demand read_http_source(const Field& field) {
  field.allow_keys({"url", "pointer", "tokenFile", "username", "passwordFile", "caFile"});
  return {Demand::Source::http, read_fetch(field, read_source_url(field["url"])),
          read_pointer(field["pointer"])};
}

Demand read_prometheus_source(const Field& field) {
  field.allow_keys({"url", "query", "tokenFile", "username", "passwordFile", "caFile"});
  urls::url url = read_source_url(field["url"]);
  std::string path(url.encoded_path());
  while (path.ends_with('/')) path.pop_back();
  if (path.ends_with("/api/v1/query")) field["url"].fail("must end before /api/v1/query");
  url.set_encoded_path(path + "/api/v1/query");
  Demand demand{Demand::Source::prometheus, read_fetch(field, url)};
  const std::string query = field["query"].text();
  if (query.empty()) field["query"].fail("must not be empty");
  demand.fetch.target += fmt::format("{}query={}", url.has_query() ? '&' : '?',
                                     urls::encode(query, urls::unreserved_chars));
  return demand;
}

}  // namespace

std::string read_pointer(const Field& field) {
  std::string pointer = field.text_or("");
  try {
    static_cast<void>(Json::json_pointer(pointer));
  } catch (const Json::exception&) {
    field.fail("must be a JSON pointer, like /messages or /queues/0/length");
  }
  return pointer;
}

Duration read_timeout(const Field& field) {
  const Duration timeout = field ? field.duration() : default_timeout;
  if (timeout < shortest_interval || timeout > 1min) field.fail("must be from 100ms to 1m");
  return timeout;
}

Demand read_demand(const Field& field) {
  field.allow_keys({"http", "prometheus", "perWorker", "keepLast", "every", "timeout"});
  if (field["http"].present() == field["prometheus"].present())
    field.fail("needs one source: `http` or `prometheus`");
  Demand demand =
      field["http"] ? read_http_source(field["http"]) : read_prometheus_source(field["prometheus"]);
  demand.fetch.timeout = read_timeout(field["timeout"]);
  if (const Field share = field["perWorker"]) {
    if (!share.json().is_number() || share.json() <= 0) share.fail("must be a number above 0");
    demand.per_worker = share.json().get<double>();
  }
  if (field["keepLast"]) demand.keep_last = field["keepLast"].duration();
  if (field["every"]) demand.every = field["every"].duration();
  if (demand.every < shortest_interval) field["every"].fail("must be at least 100ms");
  return demand;
}

}  // namespace podpool
