#include "demand/busy_probe.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <boost/algorithm/string/replace.hpp>
#include <boost/url/parse.hpp>

#include "base/address.hpp"
#include "demand/figure.hpp"

namespace podpool {
namespace {

BusyProbe::Exec read_probe_command(const Field& field) {
  if (!field.is_list() || field.items().empty())
    field.fail("must be a command as a list, like [test, -e, /tmp/busy]");
  // As plain text it would name a file that is never there, and every worker would look idle.
  static const RE2 variable(R"(\$\([A-Z_][A-Z0-9_]*\))");
  for (const std::string& word : command_for(field.texts(), Pod())) {
    if (RE2::PartialMatch(word, variable))
      field.fail("only $(POD_NAME) and $(POD_IP) are expanded; for others, use sh -c and $NAME");
  }
  return field.texts();
}

}  // namespace

BusyProbe read_busy_probe(const Field& field) {
  field.allow_keys({"exec", "httpGet", "timeout"});
  const Field exec = field["exec"];
  const Field get = field["httpGet"];
  if (exec.present() == get.present()) field.fail("needs one of `exec` and `httpGet`");
  const Duration timeout = read_timeout(field["timeout"]);
  if (exec) return {read_probe_command(exec), timeout};
  get.allow_keys({"port", "path", "pointer"});
  const std::string path = get["path"].text_or("/");
  if (!boost::urls::parse_origin_form(path))
    get["path"].fail("must be a path like /busy, with its special characters encoded");
  return {BusyProbe::HttpGet{get["port"].count(1, 65535), path, read_pointer(get["pointer"])},
          timeout};
}

BusyProbe::Exec command_for(BusyProbe::Exec command, const Pod& pod) {
  for (std::string& word : command) {
    boost::replace_all(word, "$(POD_NAME)", pod.name);
    boost::replace_all(word, "$(POD_IP)", pod.ip);
  }
  return command;
}

Fetch fetch_for(const BusyProbe& probe, const Pod& pod) {
  const auto& get = std::get<BusyProbe::HttpGet>(probe.question);
  // A small server may serve one connection at a time.
  return {.origin = fmt::format("http://{}:{}", url_host(pod.ip), get.port),
          .target = get.path,
          .timeout = probe.timeout,
          .keeps_connection = false};
}

BusyAnswer busy_answer_of(const Result<int>& exit_code) {
  if (!exit_code) return BusyAnswer::unclear(exit_code.error().message);
  // With higher ones, shells, `test`, `grep` and `curl` say that they themselves have failed.
  if (*exit_code > 1) return BusyAnswer::unclear(fmt::format("exit code {}", *exit_code));
  return {*exit_code == 0 ? BusyAnswer::Kind::busy : BusyAnswer::Kind::idle};
}

BusyAnswer busy_answer_of(const Fetched& fetched, const std::string& pointer) {
  const Figure figure = figure_at(fetched, pointer, Booleans::are_numbers);
  if (!figure) return BusyAnswer::unclear(figure.error().message);
  return {*figure > 0 ? BusyAnswer::Kind::busy : BusyAnswer::Kind::idle};
}

}  // namespace podpool
