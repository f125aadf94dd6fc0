#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "budget/usage.hpp"

/// The text of one record of usage. docs/usage.md describes it.
namespace podpool {

/// Kubernetes allows an object 1 MiB.
inline constexpr std::size_t max_sheet_bytes = 640U << 10U;

/// Takes the smallest rows of a sheet that would be too large. No pool can have this name.
inline UsageKey other_owners() { return {"(others)", ""}; }

/// The last batch of one leader's that a sheet includes.
struct BatchMark {
  std::uint64_t writer = 0;
  std::uint64_t number = 0;

  bool operator==(const BatchMark&) const = default;
};

struct SheetHead {
  Day day;  // Of a week: its Monday. Of the journal: the first day that can still grow.
  std::vector<BatchMark> marks;  // The latest last.
};

struct UsageSheet {
  SheetHead head;
  UsageByDay days;
};

enum class Precision : std::uint8_t {
  running,  // Small amounts will be added to it thousands of times.
  closed,
};

struct SheetText {
  std::string text;
  std::size_t rows_merged = 0;  // Into `other_owners`.
};

/// In at most `max_sheet_bytes`.
SheetText encode_sheet(const UsageSheet& sheet, Precision precision);

using OnUsed = std::function<void(const UsageKey&, Day, const Used&)>;

/// Builds no table. After an error, what `on_used` was given must be thrown away.
Result<SheetHead> scan_sheet(std::string_view text, const OnUsed& on_used);
Result<UsageSheet> decode_sheet(std::string_view text);

}  // namespace podpool
