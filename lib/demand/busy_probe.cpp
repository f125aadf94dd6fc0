#include "demand/busy_probe.hpp"

#include <fmt/core.h>

#include <boost/url/parse.hpp>

#include "base/address.hpp"
#include "demand/figure.hpp"

namespace podpool {

BusyProbe read_busy_probe(const Field& field) {
  field.allow_keys({"exec", "httpGet", "timeout"});
  const Field exec = field["exec"];
  const Field get = field["httpGet"];
  if (exec.present() == get.present()) field.fail("needs one of `exec` and `httpGet`");
  const Duration timeout = read_timeout(field["timeout"]);
  if (exec) {
    if (!exec.is_list() || exec.items().empty())
      exec.fail("must be a command as a list, like [test, -e, /tmp/busy]");
    return {exec.texts(), timeout};
  }
  get.allow_keys({"port", "path", "pointer"});
  const std::string path = get["path"].text_or("/");
  if (!boost::urls::parse_origin_form(path))
    get["path"].fail("must be a path like /busy, with its special characters encoded");
  return {BusyProbe::HttpGet{get["port"].count(1, 65535), path, read_pointer(get["pointer"])},
          timeout};
}

Fetch fetch_for(const BusyProbe& probe, const std::string& ip) {
  const auto& get = std::get<BusyProbe::HttpGet>(probe.question);
  // A small server may serve one connection at a time.
  return {.origin = fmt::format("http://{}:{}", url_host(ip), get.port),
          .target = get.path,
          .timeout = probe.timeout,
          .keeps_connection = false};
}

Result<bool> is_busy_by(const Result<int>& exit_code) {
  // From here on they are a shell's for a command that it cannot run, and those of signals.
  constexpr int first_abnormal_code = 126;
  if (!exit_code) return exit_code.error();
  if (*exit_code >= first_abnormal_code) return Error{fmt::format("exit code {}", *exit_code)};
  return *exit_code == 0;
}

Result<bool> is_busy_by(const Fetched& fetched, const std::string& pointer) {
  const Figure figure = figure_at(fetched, pointer);
  if (!figure) return Error{figure.error().message};
  return *figure > 0;
}

}  // namespace podpool
