#include "budget/usage.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "pods/pool_spec.hpp"

namespace podpool {

std::string format_day(Day day) {
  const std::chrono::year_month_day date(day);
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
}

std::optional<Day> parse_day(std::string_view text) {
  if (text.size() != 10 || text[4] != '-' || text[7] != '-') return std::nullopt;
  const auto year = parse_integer<std::uint16_t>(text.substr(0, 4));
  const auto month = parse_integer<unsigned>(text.substr(5, 2));
  const auto day = parse_integer<unsigned>(text.substr(8));
  if (!year || !month || !day) return std::nullopt;
  const auto date = std::chrono::year(*year) / std::chrono::month(*month) / std::chrono::day(*day);
  return date.ok() ? std::optional(Day(date)) : std::nullopt;
}

Result<Period> read_period(const std::optional<std::string>& since,
                           const std::optional<std::string>& until, Day today) {
  const auto last = until ? parse_day(*until) : today;
  if (!last) return Error{"until: must be a date like 2026-01-31"};
  const std::chrono::year_month_day end(*last);
  const auto first = since ? parse_day(*since) : Day(end.year() / end.month() / 1);
  if (!first) return Error{"since: must be a date like 2026-01-31"};
  if (*first > *last) return Error{fmt::format("since: must not be after {}", format_day(*last))};
  return Period{*first, *last};
}

UsageKey usage_key_of(const PoolSpec& spec) {
  if (spec.is_spare()) return {"spare", spec.pool_name()};
  if (!spec.origin) return {spec.pool_name(), ""};
  return {spec.origin->order.owner, spec.origin->order.profile};
}

}  // namespace podpool
