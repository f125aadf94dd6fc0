#include "budget/usage_sheet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "base/text.hpp"

namespace podpool {
namespace {

constexpr std::string_view sheet_kind = "podpool-usage";
constexpr int sheet_version = 1;
constexpr std::string_view sheet_end = "end\n";
// More than the head, the end, and 13 months of the other owners' row can take.
constexpr std::size_t sheet_reserve = 32U << 10U;

struct SheetRow {
  std::string line;
  double pod_seconds = 0;
};

/// Names have no control characters, but one from an edited state must not damage the sheet.
std::string name_cell(std::string name) {
  std::ranges::replace_if(name, [](char c) { return c == '\t' || c == '\n'; }, ' ');
  return name;
}

void append_amount(std::string& line, double amount, Precision precision) {
  const auto out = std::back_inserter(line);
  if (precision == Precision::running) {
    fmt::format_to(out, "{:.10g}", amount);
  } else if (amount >= 1e3 && amount < 1e10) {
    fmt::format_to(out, "{}", std::llround(amount));
  } else {
    fmt::format_to(out, "{:.4g}", amount);
  }
}

std::map<UsageKey, SheetRow> sheet_rows(const UsageByDay& days, Day base, Precision precision) {
  std::map<UsageKey, SheetRow> rows;
  for (const auto& [day, totals] : days) {
    for (const auto& [key, used] : totals) {
      SheetRow& row = rows[key];
      if (row.line.empty()) row.line = name_cell(key.owner) + '\t' + name_cell(key.profile);
      row.line += '\t' + std::to_string((day - base).count());
      for (const double amount : used.seconds) append_amount(row.line += ' ', amount, precision);
      row.pod_seconds += used.pod_seconds();
    }
  }
  return rows;
}

/// Returns how many rows it took.
std::size_t merge_smallest(std::map<UsageKey, SheetRow>& rows, const UsageSheet& sheet,
                           Precision precision) {
  std::size_t bytes = sheet_reserve;
  for (const auto& entry : rows) bytes += entry.second.line.size() + 1;
  if (bytes <= max_sheet_bytes) return 0;

  rows.erase(other_owners());
  std::multimap<double, UsageKey> by_size;
  for (const auto& [key, row] : rows) by_size.emplace(row.pod_seconds, key);
  for (auto next = by_size.begin(); bytes > max_sheet_bytes && next != by_size.end(); ++next) {
    bytes -= rows.extract(next->second).mapped().line.size() + 1;
  }
  const std::size_t merged = by_size.size() - rows.size();
  UsageByDay rest;
  for (const auto& [day, totals] : sheet.days) {
    for (const auto& [key, used] : totals) {
      if (!rows.contains(key)) rest[day][other_owners()] += used;
    }
  }
  rows.merge(sheet_rows(rest, sheet.head.day, precision));
  return merged;
}

std::string_view take_field(std::string_view& text, char separator) {
  const std::string_view field = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), field.size() + 1));
  return field;
}

std::optional<SheetHead> read_sheet_head(std::string_view line) {
  const auto day = parse_day(take_field(line, ' '));
  if (!day) return std::nullopt;
  SheetHead head{*day};
  while (!line.empty()) {
    const auto writer = parse_integer<std::uint64_t>(take_field(line, ':'), 16);
    const auto number = parse_integer<std::uint64_t>(take_field(line, ' '));
    if (!writer || !number) return std::nullopt;
    head.marks.push_back({*writer, *number});
  }
  return head;
}

bool scan_sheet_row(std::string_view line, Day base, const OnUsed& on_used) {
  UsageKey key;
  key.owner = take_field(line, '\t');
  key.profile = take_field(line, '\t');
  if (line.empty()) return false;
  while (!line.empty()) {
    std::string_view cell = take_field(line, '\t');
    const auto offset = parse_integer<std::int32_t>(take_field(cell, ' '));
    Used used;
    for (double& amount : used.seconds) {
      const std::string_view text = take_field(cell, ' ');
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), amount);
      if (error != std::errc() || end != text.data() + text.size()) return false;
      if (!std::isfinite(amount) || amount < 0) return false;
    }
    if (!offset || !cell.empty()) return false;
    on_used(key, base + std::chrono::days(*offset), used);
  }
  return true;
}

}  // namespace

SheetText encode_sheet(const UsageSheet& sheet, Precision precision) {
  auto rows = sheet_rows(sheet.days, sheet.head.day, precision);
  SheetText result{fmt::format("{} {}\n{}", sheet_kind, sheet_version, format_day(sheet.head.day)),
                   merge_smallest(rows, sheet, precision)};
  std::string& text = result.text;
  for (const BatchMark& mark : sheet.head.marks) {
    text += fmt::format(" {:x}:{}", mark.writer, mark.number);
  }
  text += '\n';
  for (const auto& entry : rows) text.append(entry.second.line) += '\n';
  text += sheet_end;
  return result;
}

Result<SheetHead> scan_sheet(std::string_view text, const OnUsed& on_used) {
  std::string_view first = take_field(text, '\n');
  const bool is_ours = take_field(first, ' ') == sheet_kind;
  const int version = is_ours ? parse_integer<int>(first).value_or(0) : 0;
  if (version > sheet_version) return Error{"a newer podpool wrote it"};
  if (version != sheet_version) return Error{"it is not a record of usage"};
  const auto head = read_sheet_head(take_field(text, '\n'));
  if (!head) return Error{"line 2 is damaged"};
  for (int line = 3; text != sheet_end; ++line) {
    if (text.empty()) return Error{"its end is missing"};
    if (!scan_sheet_row(take_field(text, '\n'), head->day, on_used)) {
      return Error{fmt::format("line {} is damaged", line)};
    }
  }
  return *head;
}

Result<UsageSheet> decode_sheet(std::string_view text) {
  UsageByDay days;
  const auto head = scan_sheet(
      text, [&](const UsageKey& key, Day day, const Used& used) { days[day][key] += used; });
  if (!head) return head.error();
  return UsageSheet{*head, std::move(days)};
}

}  // namespace podpool
