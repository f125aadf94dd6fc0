#include <unistd.h>

#include <nlohmann/json.hpp>

#include "cli/console.hpp"
#include "cli/daemon_client.hpp"
#include "cli/status_text.hpp"

namespace podpool::cli {
namespace {

constexpr Duration watch_interval = 500ms;

std::string render(const Json& answer, const StatusOptions& options) {
  // Under --watch, one line for each state suits a program that reads as it goes.
  if (options.output.json()) return to_text(answer, options.watch ? -1 : 2) + "\n";
  if (options.pool.empty()) {
    return describe_pools(value_at(answer, "/pools")) +
           describe_budget(value_at(answer, "/budget"));
  }
  return describe_pools(Json::array({answer})) + describe_leaving(answer) +
         describe_failures(answer);
}

Async<int> show(DaemonClient client, StatusOptions options) {
  client.only_look_on();
  const std::string path = options.pool.empty() ? "/pools" : pool_path(options.pool);
  const bool on_terminal = ::isatty(STDOUT_FILENO) == 1;
  std::string shown;
  while (true) {
    const auto answer = co_await client.call("GET", path, "");
    // A watch that has begun rides out a restart of the daemon.
    if (!answer && (shown.empty() || !answer.error().is_transient()))
      co_return answer.error().report();
    const std::string text = answer ? render(*answer, options) : answer.error().message;
    if (text != shown && !answer) note("podpool: " + text);
    if (text != shown && answer) {
      std::string lead = shown.empty() ? "" : "\n";
      if (on_terminal) lead = "\x1b[H\x1b[J";
      if (!options.watch || options.output.json()) lead.clear();
      if (!print(lead + text)) co_return exit_failed;
    }
    if (!options.watch) co_return exit_done;
    shown = text;
    co_await sleep_for(watch_interval);
  }
}

}  // namespace

int status(const StatusOptions& options) { return with_daemon(options, show); }

}  // namespace podpool::cli
