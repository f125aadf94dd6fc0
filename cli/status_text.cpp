#include "cli/status_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/console.hpp"
#include "pool/pod.hpp"

namespace podpool::cli {
namespace {

/// The leavers that are in none of the status's counts. An evicted one is terminating.
std::int64_t uncounted_leavers(const Json& status) {
  const Json& leaving = value_at(status, "/leaving");
  const std::int64_t evicted = std::ranges::count_if(
      leaving, [](const Json& entry) { return text_at(entry, "/reason") == "Evicted"; });
  return std::ssize(leaving) - std::min(evicted, integer_at(status, "/workers/terminating"));
}

/// What keeps no worker from coming, but needs someone to look.
std::vector<std::string> describe_remains(const Json& status) {
  std::vector<std::string> lines;
  const std::string name = text_at(status, "/name");
  if (const auto stuck = integer_at(status, "/stuckTerminating"); stuck > 0) {
    lines.push_back(fmt::format(
        "{}: {} stuck terminating; check the node, then `kubectl -n {} delete pod --force NAME`",
        name, stuck, text_at(status, "/namespace")));
  }
  if (const auto failed = integer_at(status, "/failedBlocks"); failed > 0) {
    lines.push_back(fmt::format("{}: {} block{} failed in the last hour", name, failed,
                                failed == 1 ? "" : "s"));
  }
  return lines;
}

/// One line for each reason to leave, and for each variant.
std::vector<std::string> describe_changes(const Json& status) {
  std::vector<std::string> lines;
  const std::string name = text_at(status, "/name");
  if (value_at(status, "/deleting") == true) {
    const std::string reason = text_at(status, "/endReason");
    lines.push_back(joined(name + ": being deleted", reason == "Deleted" ? "" : reason));
  }
  if (const std::string state = text_at(status, "/scheduler/state"); !state.empty()) {
    const std::string address = text_at(status, "/scheduler/address");
    lines.push_back(
        fmt::format("{}: scheduler {}{}", name, state, address.empty() ? "" : " at " + address));
  }
  if (const Json& goal = value_at(status, "/goal"); !goal.is_null()) {
    const bool is_open = value_at(goal, "/maximum").is_null();
    lines.push_back(fmt::format("{}: goal {} to {}", name, integer_at(goal, "/minimum"),
                                integer_at(status, is_open ? "/max" : "/goal/maximum")));
  }
  if (const Json& figure = value_at(status, "/demand/figure"); figure.is_number()) {
    const auto age = 1s * std::llround(value_at(status, "/demand/ageSeconds").get<double>());
    lines.push_back(fmt::format("{}: demand was {} items {} ago, which take {} workers", name,
                                figure.get<double>(), format_age(age),
                                integer_at(status, "/demand/target")));
  }
  if (const Json& spare = value_at(status, "/spare"); !spare.is_null()) {
    lines.push_back(joined(fmt::format("{}: spare room for {} of {}", name,
                                       integer_at(spare, "/placed"), integer_at(spare, "/wanted")),
                           text_at(spare, "/message")));
  }
  if (const auto idle = 1s * integer_at(status, "/idleSeconds"); idle >= 1min)
    lines.push_back(name + ": no work for " + format_age(idle));
  std::map<std::string, int> leaving;
  for (const Json& entry : value_at(status, "/leaving")) ++leaving[text_at(entry, "/reason")];
  lines.reserve(leaving.size());
  for (const auto& [reason, count] : leaving)
    lines.push_back(fmt::format("{}: {} leaving, {}", name, count, reason));
  if (const auto queued = integer_at(status, "/queuedToLeave"); queued > 0) {
    lines.push_back(fmt::format("{}: {} more will be drained in turn", name, queued));
  }
  for (const Json& variant : value_at(status, "/variants")) {
    const std::string reason = text_at(variant, "/reason");
    lines.push_back(fmt::format(
        "{}: {} of variant {}{}", name, integer_at(variant, "/workers"), text_at(variant, "/name"),
        reason.empty() ? "" : ", " + reason + ": " + text_at(variant, "/message")));
  }
  return lines;
}

}  // namespace

std::vector<std::string> describe_obstacles(const Json& status) {
  std::vector<std::string> lines;
  const std::string name = text_at(status, "/name");
  if (const std::string problem = text_at(status, "/problem"); !problem.empty()) {
    const bool held = value_at(status, "/held") == true;
    lines.push_back(fmt::format("{}: {}{}", name, held ? "holding still: " : "", problem));
  }
  for (const Json& entry : value_at(status, "/shortfall")) {
    if (text_at(entry, "/message") == routine_wait) continue;
    lines.push_back(fmt::format("{}: {} missing, {}: {}", name, integer_at(entry, "/workers"),
                                text_at(entry, "/reason"), text_at(entry, "/message")));
  }
  return lines;
}

std::string describe_pools(const Json& statuses) {
  if (statuses.empty()) return "No pools.\n";
  std::vector<Row> rows{{"POOL", "TARGET", "RUNNING", "PENDING", "TERMINATING"}};
  const bool any_leave = std::ranges::any_of(statuses, uncounted_leavers);
  if (any_leave) rows.front().emplace_back("LEAVING");
  rows.front().insert(rows.front().end(), {"BUSY", "MIN", "MAX"});
  const auto is_made = [](const Json& status) { return !text_at(status, "/profile").empty(); };
  const bool any_made = std::ranges::any_of(statuses, is_made);
  if (any_made) rows.front().insert(rows.front().end(), {"PROFILE", "OWNER"});
  std::string obstacles;
  for (const Json& status : statuses) {
    Row& row = rows.emplace_back(1, text_at(status, "/name"));
    const auto add = [&](std::initializer_list<const char*> numbers) {
      for (const char* number : numbers) row.push_back(std::to_string(integer_at(status, number)));
    };
    add({"/target", "/workers/running", "/workers/pending", "/workers/terminating"});
    if (any_leave) row.push_back(std::to_string(uncounted_leavers(status)));
    row.push_back(
        std::to_string(integer_at(status, "/busy") + integer_at(status, "/busyTerminating")));
    add({"/min", "/max"});
    if (any_made) row.insert(row.end(), {text_at(status, "/profile"), text_at(status, "/owner")});
    for (const auto describe : {describe_obstacles, describe_remains, describe_changes}) {
      for (const std::string& line : describe(status)) obstacles += printable(line) + "\n";
    }
    if (const std::string holder = text_at(status, "/holder/caller"); !holder.empty()) {
      obstacles +=
          printable(fmt::format("{}: held by {}", text_at(status, "/name"), holder)) + "\n";
    }
  }
  return format_table(rows) + (obstacles.empty() ? "" : "\n" + obstacles);
}

std::string describe_budget(const Json& budget) {
  std::vector<Row> rows{{"BUDGET", "USED", "LIMIT", "PER USER"}};
  for (const auto& entry : budget.items()) {
    Row& row = rows.emplace_back(1, entry.key());
    for (const char* key : {"/used", "/limit", "/perUser"}) {
      const Json& amount = value_at(entry.value(), key);
      if (!amount.is_number()) {
        row.emplace_back("-");
      } else if (entry.key() == "memory") {
        row.push_back(fmt::format("{:.4g}Gi", amount.get<double>() / (1U << 30U)));
      } else {
        row.push_back(fmt::format("{:g}", amount.get<double>()));
      }
    }
  }
  return rows.size() == 1 ? "" : "\n" + format_table(rows);
}

std::string describe_leaving(const Json& status) {
  std::vector<Row> rows{{"LEAVING", "REASON", "GOES"}};
  for (const Json& entry : value_at(status, "/leaving")) {
    const std::string deadline = text_at(entry, "/deadline");
    const std::string when_due =
        "when it is not busy" + (deadline.empty() ? "" : ", or at " + deadline);
    rows.push_back({text_at(entry, "/name"), text_at(entry, "/reason"),
                    value_at(entry, "/due") == true ? when_due : "after its replacement works"});
  }
  return rows.size() == 1 ? "" : "\n" + format_table(rows);
}

std::string describe_failures(const Json& status) {
  std::vector<Row> rows{{"FAILED", "TIME", "REASON", "EXIT", "MESSAGE"}};
  for (const Json& failure : value_at(status, "/failures")) {
    const Json& exit_code = value_at(failure, "/exitCode");
    const std::string message = text_at(failure, "/message");
    rows.push_back({text_at(failure, "/name"), text_at(failure, "/time"),
                    text_at(failure, "/reason"), exit_code.is_null() ? "-" : to_text(exit_code),
                    message.substr(message.rfind('\n') + 1)});
  }
  if (rows.size() == 1) return "";
  std::string text = "\n" + format_table(rows);
  if (const std::string words = text_at(status, "/failures/0/message");
      words.find('\n') != std::string::npos) {
    text += fmt::format("\nThe last words of {}:\n", printable(rows[1][0]));
    for (const std::string_view line : split(words, '\n')) text += "  " + printable(line) + "\n";
  }
  return text;
}

}  // namespace podpool::cli
