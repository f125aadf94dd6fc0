#pragma once

#include <set>
#include <string>
#include <vector>

#include "budget/usage_sheet.hpp"

/// How usage is spread over records. A small journal takes what is new, in batches that it can
/// recognise. A day that is over never changes, so copying it to its week can be repeated, and only
/// after that does the journal let go of it. The weeks form a ring, so nothing need be deleted.
namespace podpool {

inline constexpr int weeks_in_ring = 58;
/// Before today. No 13 months are longer.
inline constexpr std::chrono::days days_kept{7 * (weeks_in_ring - 1)};

inline constexpr const char* journal_record = "usage";
Day monday_of(Day day);
std::string week_record(Day day);
/// The journal's name, and each week's.
std::vector<std::string> usage_records();

/// What one leader has counted since its last batch.
struct UsageBatch {
  BatchMark mark;
  Day cut_on;
  UsageByDay days;
};

bool includes(const SheetHead& journal, const UsageBatch& batch);
/// Adds a batch that it does not include, and closes the days before that was cut.
void add_batch(UsageSheet& journal, const UsageBatch& batch);

inline bool is_closed_day_of(Day monday, Day day, const SheetHead& journal) {
  return day < journal.day && monday_of(day) == monday;
}
/// The Mondays of the weeks of which the journal has closed days.
std::set<Day> weeks_to_file(const UsageSheet& journal);
/// Puts those of one week into `sheet`, which may hold the week that had its place before.
void file_week(UsageSheet& sheet, Day monday, const UsageSheet& journal);

/// The Mondays of the weeks that can have closed days of this period.
std::vector<Day> weeks_to_read(Period period, Day today);

}  // namespace podpool
