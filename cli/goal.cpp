#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/daemon_client.hpp"
#include "cli/status_text.hpp"

namespace podpool::cli {
namespace {

std::string goal_body(const GoalOptions& options) {
  return fmt::format(R"({{"minimum":{},"maximum":{}}})", options.minimum,
                     options.maximum < 0 ? options.minimum : options.maximum);
}

Async<int> set_goal(DaemonClient client, GoalOptions options) {
  const auto status =
      co_await client.call("PUT", pool_path(options.pool) + "/goal", goal_body(options));
  if (!status) co_return status.error().report();
  print(options.output.json() ? to_text(*status, 2) + "\n"
                              : describe_pools(Json::array({*status})));
  co_return exit_done;
}

}  // namespace

int goal(const GoalOptions& options) { return with_daemon(options, set_goal); }

}  // namespace podpool::cli
