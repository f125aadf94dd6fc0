#include "base/time.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <cctype>
#include <ctime>

namespace podpool {

using std::chrono::floor;
using std::chrono::seconds;

namespace {

std::string date_and_time(WallTime time) {
  const std::time_t whole = floor<seconds>(time).time_since_epoch().count();
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}", fmt::gmtime(whole));
}

}  // namespace

std::string format_timestamp(WallTime time) { return date_and_time(time) + "Z"; }

std::string format_micro_timestamp(WallTime time) {
  return fmt::format("{}.{:06}Z", date_and_time(time), (time - floor<seconds>(time)) / 1us);
}

std::optional<WallTime> parse_timestamp(std::string_view text) {
  const std::string terminated(text);
  std::tm parts{};
  const char* rest = strptime(terminated.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (rest == nullptr) return std::nullopt;

  Duration fraction{};
  if (*rest == '.') {
    Duration digit = 1s;
    while (std::isdigit(static_cast<unsigned char>(*++rest)) != 0) {
      digit /= 10;
      fraction += digit * (*rest - '0');
    }
  }
  std::tm zone{};
  rest = strptime(rest, "%z", &zone);
  if (rest == nullptr || *rest != '\0') return std::nullopt;

  // "Never expires" is often written as the year 9999, beyond what the clock can hold.
  constexpr std::time_t last_second = 9'000'000'000;
  const auto whole = std::clamp<std::time_t>(timegm(&parts) - zone.tm_gmtoff, 0, last_second);
  return WallTime(seconds(whole)) + fraction;
}

std::string format_age(Duration span) {
  const auto total = std::max<Duration::rep>(span / 1s, 0);
  const auto pair = [](auto large, char large_unit, auto small, char small_unit) {
    if (small == 0) return fmt::format("{}{}", large, large_unit);
    return fmt::format("{}{}{}{}", large, large_unit, small, small_unit);
  };
  if (total < 60) return fmt::format("{}s", total);
  if (total < 3600) return pair(total / 60, 'm', total % 60, 's');
  if (total < 86400) return pair(total / 3600, 'h', total / 60 % 60, 'm');
  return pair(total / 86400, 'd', total / 3600 % 24, 'h');
}

}  // namespace podpool
