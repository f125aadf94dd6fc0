#include "fuzz/properties.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/address.hpp"
#include "base/line_splitter.hpp"
#include "base/text.hpp"
#include "gateway/paths.hpp"
#include "input/document.hpp"
#include "input/duration.hpp"
#include "input/names.hpp"
#include "input/selector.hpp"
#include "kube/pod_decoder.hpp"
#include "net/client_hello.hpp"

namespace podpool::fuzz {
namespace {

void require(bool holds, const char* claim) {
  if (!holds) throw std::logic_error(claim);
}

bool check_selector(std::string_view input) {
  const auto selector = Selector::parse(input);
  if (!selector) return false;
  const auto again = Selector::parse(selector->text());
  require(again && *again == *selector, "the canonical text parses to an equal selector");
  require(!trim(selector->text()).empty(), "no selector selects everything");
  return true;
}

bool check_quantity(std::string_view input) {
  const auto quantity = Quantity::parse(input);
  if (!quantity) return false;
  const auto again = Quantity::parse(quantity->text());
  require(quantity->milli >= 0, "no quantity is negative");
  require(again && *again == *quantity, "the canonical text has the same value");
  return true;
}

bool check_duration(std::string_view input) {
  const auto duration = parse_duration(input);
  if (!duration) return false;
  require(*duration >= 0s && *duration <= max_duration + 1us, "a duration is within its bounds");
  const auto shown = parse_duration(format_age(*duration));
  require(shown && *shown <= *duration && *duration - *shown < 1h, "an age reads back, cut short");
  return true;
}

bool check_address(std::string_view input) {
  const std::string_view host = host_of(input);
  require(input.find(host) != std::string_view::npos, "the host is part of the text");
  if (const auto pod = pod_of_process(host)) require(host.starts_with(*pod), "a pod is a prefix");
  const auto ip = canonical_ip(host);
  if (!ip) return false;
  const std::string address = fmt::format("tcp://{}:8786", url_host(*ip));
  require(canonical_ip(host_of(address)) == ip, "an IP is found again in its own address");
  return true;
}

std::vector<std::pair<std::string, bool>> lines_of(std::string_view input, std::size_t chunk_size,
                                                   std::size_t limit) {
  LineSplitter splitter(limit);
  std::vector<std::pair<std::string, bool>> lines;
  for (; !input.empty(); input.remove_prefix(std::min(chunk_size, input.size()))) {
    splitter.append(input.substr(0, chunk_size));
    while (const auto line = splitter.next()) lines.emplace_back(line->text, line->cut);
  }
  lines.emplace_back(splitter.rest(), true);
  return lines;
}

bool check_watch(std::string_view input) {
  const std::size_t limit = input.size() % 2 == 0 ? 40 : 4000;
  const auto lines = lines_of(input, input.size(), limit);
  require(lines == lines_of(input, 1 + input.size() % 13, limit), "chunking makes no difference");
  std::string joined;
  bool any_event = false;
  for (const auto& [text, cut] : lines) {
    require(text.size() <= limit, "no line is over the limit");
    joined += cut ? text : text + "\n";
    const auto event = kube::decode_watch_event(text, container_named("worker"));
    require(!event || !event->pod.version.empty(), "every event can be resumed from");
    any_event = any_event || event.has_value();
    static_cast<void>(kube::decode_pod_page(text, container_named("worker")));
  }
  require(joined == input, "no byte is lost");
  return any_event;
}

bool check_yaml(std::string_view input) {
  const auto document = read_input([&] { return Document::parse(input, "input"); });
  if (!document) return false;
  if (!document->root()) return true;
  const std::string text = to_text(document->root().json());
  const auto again = read_input([&] { return Document::parse(text, "json"); });
  require(again && again->root(), "its JSON form is accepted");
  require(again->root().json() == *parse_json(text), "JSON reads as JSON");
  return true;
}

bool check_gateway_path(std::string_view input) {
  const auto token = gateway::token_in(input);
  require(token.value_or("").size() <= input.size(), "a token is no longer than its header");
  const gateway::Path path = gateway::read_path(input);
  if (path.kind == gateway::Path::Kind::unknown) return false;
  const std::string passed = path.from(0) + path.query;
  require(passed.find_first_of(" \r\n") == passed.npos, "nothing can end a request's line");
  require(std::ranges::count(path.segments, "..") == 0, "no path leads upwards");
  require(path.kind != gateway::Path::Kind::dashboard || is_dns_label(path.segments.front()),
          "a dashboard is a pool's");
  return true;
}

bool check_greeting(std::string_view input) {
  const net::Greeting greeting = net::read_greeting(input);
  require(to_lower(input).find(greeting.server_name) != std::string::npos,
          "the name is part of the bytes");
  return greeting.kind == net::Greeting::Kind::tls;
}

/// A ClientHello that names the server `daskgateway-a`.
std::string client_hello() {
  using namespace std::string_literals;
  return "\x16\x03\x01\x00\x45\x01\x00\x00\x41\x03\x03"s + std::string(32, 'r') +
         "\x00\x00\x02\xc0\x2b\x01\x00\x00\x16\x00\x00\x00\x12\x00\x10\x00\x00\x0d"s +
         "daskgateway-a";
}

}  // namespace

const std::map<std::string, Property>& properties() {
  static const std::map<std::string, Property> all{
      {"selector",
       {check_selector, {"app=dask,tier!=a", "k8s.io/a in (b, c),!d,e", "n>3,m notin (x)"}}},
      {"quantity", {check_quantity, {"1.5Gi", "500m", "+12e3", ".5k", "100E-2"}}},
      {"duration", {check_duration, {"1h30m", "500ms", "2.5d", "90"}}},
      {"address", {check_address, {"tcp://10.0.0.7:4121", "tls://[fd00::7]:1/", "worker-3"}}},
      {"gateway_path",
       {check_gateway_path,
        {"/services/x/api/v1/clusters/a?wait", "/v1/pools/a%2Fb",
         "/clusters/a/0123456789abcdef0123456789abcdef/status/ws"}}},
      {"greeting", {check_greeting, {client_hello()}}},
      {"watch",
       {check_watch,
        {R"({"type":"MODIFIED","object":{"metadata":{"name":"é","uid":"u","resourceVersion":"7"},)"
         R"("spec":{"containers":[{"name":"worker"}]},"status":{"phase":"Running",)"
         R"("containerStatuses":[{"name":"worker","state":{"terminated":{"exitCode":3}}}]}}})"
         "\n",
         "{\"type\":\"ERROR\",\"object\":{\"code\":410}}\n{\"type\":\"BOOKMARK\"}\n"}}},
      {"yaml",
       {check_yaml,
        {"a: &x {b: [1, 0x1F, 1.10, on]}\nc:\n  <<: *x\n  d: |\n    text\n",
         R"({"a": ["\u00e9", -1e3]})", "--- # note\n- 'it''s'\n- !!str 3\n- ~\n"}}}};
  return all;
}

}  // namespace podpool::fuzz
