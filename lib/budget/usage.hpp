#pragma once

#include <array>
#include <chrono>
#include <compare>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "base/time.hpp"

/// Who used what, and on which day.
namespace podpool {

struct PoolSpec;

/// In UTC.
using Day = std::chrono::sys_days;

inline Day day_of(WallTime time) { return std::chrono::floor<std::chrono::days>(time); }
/// `2026-01-31`.
std::string format_day(Day day);
std::optional<Day> parse_day(std::string_view text);

/// Both ends are part of it.
struct Period {
  Day since;
  Day until;

  [[nodiscard]] bool contains(Day day) const { return since <= day && day <= until; }
};

/// It ends today unless `until` is given, and begins with the month of its end unless `since` is.
Result<Period> read_period(const std::optional<std::string>& since,
                           const std::optional<std::string>& until, Day today);

/// A configured pool is its own owner and has no profile, which tells it from a user of that name.
struct UsageKey {
  std::string owner;  // Empty for the pools that callers with no user name have made.
  std::string profile;

  auto operator<=>(const UsageKey&) const = default;
};

UsageKey usage_key_of(const PoolSpec& spec);

/// Seconds of pods, of cores, of GiB of memory and of GPUs.
struct Used {
  std::array<double, 4> seconds{};

  [[nodiscard]] double pod_seconds() const { return seconds.front(); }
  Used& operator+=(const Used& other) {
    for (std::size_t i = 0; i < seconds.size(); ++i) seconds.at(i) += other.seconds.at(i);
    return *this;
  }
  bool operator==(const Used&) const = default;
};

using UsageTotals = std::map<UsageKey, Used>;
using UsageByDay = std::map<Day, UsageTotals>;

}  // namespace podpool
