#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/daemon_client.hpp"
#include "cli/status_text.hpp"
#include "input/duration.hpp"
#include "io/event_loop.hpp"

namespace podpool::cli {
namespace {

constexpr Duration poll_interval = 200ms;

/// The numbers of a pool that is holding still may be stale, or not yet known.
bool is_held(const Json& status) { return value_at(status, "/held") == true; }

bool is_settled(const Json& status) {
  return !is_held(status) &&
         integer_at(status, "/workers/running") == integer_at(status, "/target") &&
         integer_at(status, "/workers/pending") == 0;
}

std::vector<std::string> progress(const Json& status) {
  const auto target = integer_at(status, "/target");
  const auto running = integer_at(status, "/workers/running");
  std::string line = fmt::format("{}: {} of {} running, {} pending", text_at(status, "/name"),
                                 running, target, integer_at(status, "/workers/pending"));
  if (running > target) {
    line =
        fmt::format("{}: {} running, going down to {}", text_at(status, "/name"), running, target);
  }
  if (const auto busy = integer_at(status, "/busy"); busy > target) {
    line += fmt::format("; {} are busy, and stay until they are idle", busy);
  }
  auto lines = describe_obstacles(status);
  lines.insert(lines.begin(), line);
  return lines;
}

/// Returns the last status, which is not settled if the time ran out or the target was changed.
Async<Result<Json, DaemonError>> await_workers(DaemonClient client, std::string path, Json status,
                                               Instant deadline) {
  const auto target = integer_at(status, "/target");
  std::vector<std::string> lines = progress(status);
  std::vector<std::string> told;
  while (true) {
    for (const std::string& line : lines) {
      if (std::ranges::count(told, line) == 0) note(line);
    }
    told = lines;
    if (!is_held(status) && integer_at(status, "/target") != target) {
      co_return DaemonError{409, fmt::format("the target was changed to {} meanwhile",
                                             integer_at(status, "/target"))};
    }
    if (is_settled(status) || real_now() >= deadline) co_return status;
    co_await sleep_for(poll_interval);
    auto answer = co_await client.call("GET", path, "");
    if (!answer && !answer.error().is_transient()) co_return answer;
    if (answer) status = std::move(*answer);
    lines = answer ? progress(status) : std::vector(1, answer.error().message);
  }
}

Async<int> set_target(DaemonClient client, ScaleOptions options, std::int64_t target,
                      Duration timeout) {
  const std::string path = pool_path(options.pool);
  const std::string body = fmt::format(R"({{"target":{}}})", target);
  auto status = co_await client.call("PUT", path + "/scale", body);
  if (status && status->contains("requested")) {
    note(fmt::format("{} is outside the pool's min and max{}, so the target is {}", target,
                     value_at(*status, "/goal").is_null() ? "" : ", or its goal",
                     integer_at(*status, "/target")));
  }
  if (status && value_at(*status, "/scheduler").is_object())
    note("the pool's own scheduler will set its target again; `podpool goal` bounds that");
  if (status && options.wait) {
    status = co_await await_workers(client, path, *status, real_now() + timeout);
  }
  if (!status) co_return status.error().report();
  print(options.output.json() ? to_text(*status, 2) + "\n"
                              : describe_pools(Json::array({*status})));
  if (!options.wait || is_settled(*status)) co_return exit_done;
  co_return fail(exit_failed, "the pool did not reach its target within " + options.timeout);
}

}  // namespace

int scale(const ScaleOptions& options) {
  EventLoop loop;
  const auto target = parse_integer<std::int64_t>(options.target);
  if (!target || *target < 0) return fail(exit_usage, "N: must be a whole number, 0 or more");
  const auto timeout = parse_duration(options.timeout);
  if (!timeout) return fail(exit_usage, "--timeout: " + timeout.error().message);
  const auto client = DaemonClient::create(options.daemon);
  if (!client) return fail(exit_usage, client.error().message);
  return loop.run(set_target(*client, options, *target, *timeout));
}

}  // namespace podpool::cli
