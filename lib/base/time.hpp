#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace podpool {

using namespace std::chrono_literals;

/// Intervals use monotonic time. Wall time is only for timestamps.
using Instant = std::chrono::steady_clock::time_point;
using Duration = std::chrono::steady_clock::duration;
using WallTime = std::chrono::system_clock::time_point;

inline constexpr Instant never = Instant::max();

inline double to_seconds(Duration span) { return std::chrono::duration<double>(span).count(); }

/// RFC 3339 in UTC: `2026-01-02T03:04:05Z`.
std::string format_timestamp(WallTime time);

/// The same with the six fractional digits that a Lease demands.
std::string format_micro_timestamp(WallTime time);

std::optional<WallTime> parse_timestamp(std::string_view text);

/// The two largest units, for people: `45s`, `3m20s`, `2d4h`.
std::string format_age(Duration span);

/// Records hold times as milliseconds since 1970. A `WallTime` has room for this many.
inline constexpr std::int64_t max_millis = 9'000'000'000'000;
inline std::int64_t to_millis(WallTime time) { return time.time_since_epoch() / 1ms; }

}  // namespace podpool
