#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/daemon_client.hpp"
#include "net/url.hpp"

namespace podpool::cli {
namespace {

constexpr auto usage_amounts =
    std::to_array({"podHours", "cpuHours", "memoryGiBHours", "gpuHours"});

double hours_in(const Json& row, const char* name) {
  const Json& hours = value_at(row, fmt::format("/{}", name));
  return hours.is_number() ? hours.get<double>() : 0;
}

/// Quotes do not stop a spreadsheet from running `=1+1`, or from making a number of `007` and a
/// date of `mar-1`. A leading apostrophe does.
bool is_safe_in_a_spreadsheet(const std::string& name) {
  if (name.empty()) return true;
  const std::string lower = to_lower(name);
  if (lower == "true" || lower == "false" || lower.front() < 'a' || lower.front() > 'z')
    return false;
  const std::string word = lower.substr(0, lower.find_first_of("0123456789 -/.,"));
  const bool ends_in_numbers =
      word != lower && lower.find_first_not_of("0123456789 -/.,", word.size()) == std::string::npos;
  const auto is_month = [&](std::string_view month) { return month.starts_with(word); };
  constexpr auto months = std::to_array<std::string_view>(
      {"january", "february", "march", "april", "may", "june", "july", "august", "september",
       "october", "november", "december"});
  return !ends_in_numbers || word.size() < 3 || std::ranges::none_of(months, is_month);
}

std::string csv_name(const std::string& name) {
  std::string cell = is_safe_in_a_spreadsheet(name) ? "\"" : "\"'";
  for (const char c : printable(name)) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

std::string usage_csv(const Json& rows) {
  std::string text = "owner,profile";
  for (const char* name : usage_amounts) text += fmt::format(",{}", name);
  for (const Json& row : rows) {
    text += "\n" + csv_name(text_at(row, "/owner")) + "," + csv_name(text_at(row, "/profile"));
    for (const char* name : usage_amounts) text += fmt::format(",{:.6f}", hours_in(row, name));
  }
  return text + "\n";
}

std::string usage_table(const Json& answer) {
  std::vector<Row> rows{
      {"OWNER", "PROFILE", "POD-HOURS", "CPU-HOURS", "MEMORY-GIB-HOURS", "GPU-HOURS"}};
  for (const Json& entry : value_at(answer, "/usage")) {
    const std::string owner = text_at(entry, "/owner");
    const std::string profile = text_at(entry, "/profile");
    Row& row = rows.emplace_back();
    row = {owner.empty() ? "(no user)" : owner, profile.empty() ? "-" : profile};
    for (const char* name : usage_amounts)
      row.push_back(fmt::format("{:.2f}", hours_in(entry, name)));
  }
  const std::string period =
      printable(fmt::format("from {} to {}", text_at(answer, "/since"), text_at(answer, "/until")));
  if (rows.size() == 1) return fmt::format("No usage {}, UTC.\n", period);
  return fmt::format("Usage {}, UTC\n{}", period, format_table(rows));
}

Async<int> show_usage(DaemonClient client, UsageOptions options) {
  std::string path = "/usage";
  if (options.since) net::add_query(path, "since", *options.since);
  if (options.until) net::add_query(path, "until", *options.until);
  const auto answer = co_await client.call("GET", path, "");
  if (!answer) co_return answer.error().report();
  if (const std::string problem = text_at(*answer, "/problem"); !problem.empty()) {
    note("podpool: new usage is not being stored: " + printable(problem));
  }
  if (options.output.format == "csv") {
    print(usage_csv(value_at(*answer, "/usage")));
  } else {
    print(options.output.json() ? to_text(*answer, 2) + "\n" : usage_table(*answer));
  }
  co_return exit_done;
}

}  // namespace

int usage(const UsageOptions& options) { return with_daemon(options, show_usage); }

}  // namespace podpool::cli
