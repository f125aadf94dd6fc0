#include "budget/usage_book.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace podpool {
namespace {

// A leader looks for its own mark only, and no more than a write or two of others come between.
constexpr std::size_t marks_kept = 8;
constexpr std::chrono::days one_day{1};

}  // namespace

Day monday_of(Day day) { return day - (std::chrono::weekday(day) - std::chrono::Monday); }

std::string week_record(Day day) {
  const auto week = (monday_of(day) - monday_of(Day())).count() / 7;
  return fmt::format("{}-{}", journal_record, week % weeks_in_ring);
}

std::vector<std::string> usage_records() {
  std::vector<std::string> names{journal_record};
  for (int week = 0; week < weeks_in_ring; ++week) {
    names.push_back(week_record(Day() + std::chrono::weeks(week)));
  }
  return names;
}

bool includes(const SheetHead& journal, const UsageBatch& batch) {
  const auto mark = std::ranges::find(journal.marks, batch.mark.writer, &BatchMark::writer);
  return mark != journal.marks.end() && mark->number >= batch.mark.number;
}

void add_batch(UsageSheet& journal, const UsageBatch& batch) {
  SheetHead& head = journal.head;
  // A clock that was far ahead must not take all later usage to its day.
  if (head.day > batch.cut_on + one_day) head.day = batch.cut_on;
  for (const auto& [day, totals] : batch.days) {
    for (const auto& [key, used] : totals) journal.days[std::max(day, head.day)][key] += used;
  }
  head.day = std::max(head.day, batch.cut_on);
  journal.days.erase(journal.days.begin(), journal.days.lower_bound(head.day - days_kept));

  std::erase_if(head.marks, [&](const BatchMark& old) { return old.writer == batch.mark.writer; });
  head.marks.push_back(batch.mark);
  if (head.marks.size() > marks_kept) head.marks.erase(head.marks.begin());
}

std::set<Day> weeks_to_file(const UsageSheet& journal) {
  std::set<Day> mondays;
  for (const auto& entry : journal.days) {
    if (entry.first < journal.head.day) mondays.insert(monday_of(entry.first));
  }
  return mondays;
}

void file_week(UsageSheet& sheet, Day monday, const UsageSheet& journal) {
  if (sheet.head.day != monday) sheet = {{monday}};
  for (const auto& [day, totals] : journal.days) {
    if (is_closed_day_of(monday, day, journal.head)) sheet.days[day] = totals;
  }
}

std::vector<Day> weeks_to_read(Period period, Day today) {
  std::vector<Day> mondays;
  for (Day monday = monday_of(std::max(period.since, today - days_kept));
       monday <= std::min(period.until, today); monday += std::chrono::weeks(1)) {
    mondays.push_back(monday);
  }
  return mondays;
}

}  // namespace podpool
