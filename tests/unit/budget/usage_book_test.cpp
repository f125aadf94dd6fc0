#include "budget/usage_book.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

namespace podpool {
namespace {

using std::chrono::days;

Day on(std::string_view date) { return parse_day(date).value(); }

/// Each user has 50 large pods all day, every day.
UsageSheet busy_week(int users) {
  UsageSheet week{{on("2026-03-02")}};
  for (int user = 0; user < users; ++user) {
    const UsageKey key{fmt::format("firstname.lastname.{}@uni.example", user), "dask-large"};
    const double pod_seconds = 50 * 86400 + user;
    for (int day = 0; day < 7; ++day) {
      week.days[week.head.day + days(day)][key] = {
          {pod_seconds, 8 * pod_seconds, 64 * pod_seconds, pod_seconds}};
    }
  }
  return week;
}

Used sum_of(const UsageTotals& totals) {
  Used sum;
  for (const auto& entry : totals) sum += entry.second;
  return sum;
}

TEST(UsagePeriod, IsThisMonthUnlessGiven) {
  const Day today = on("2028-02-29");
  EXPECT_EQ(read_period({}, {}, today)->since, on("2028-02-01"));
  EXPECT_EQ(read_period({}, {}, today)->until, today);
  EXPECT_EQ(read_period({}, "2027-12-31", today)->since, on("2027-12-01"));
  EXPECT_FALSE(read_period("2028-03-01", {}, today));
  for (const char* bad : {"", "2027-02-29", "2027-1-1", "-027-01-01", "2027-01-01Z", "today"}) {
    EXPECT_FALSE(read_period(bad, {}, today)) << bad;
  }
}

TEST(UsageSheet, ReadsAndWritesTheReleasedFormat) {
  const std::string text =
      "podpool-usage 1\n2026-03-03 1f:7\n\twork\t0 1 0 0 0\n"
      "ann b\twork\t-1 3600 1800 0.25 0\t0 60 30 15 1\nfixed\t\t0 5 5 5 0\nend\n";
  const auto sheet = decode_sheet(text);
  ASSERT_TRUE(sheet);
  EXPECT_EQ(sheet->days.at(on("2026-03-02")).at({"ann b", "work"}), (Used{{3600, 1800, 0.25, 0}}));
  EXPECT_EQ(encode_sheet(*sheet, Precision::running).text, text);
  for (std::size_t size = 0; size < text.size(); ++size) {
    EXPECT_FALSE(decode_sheet(text.substr(0, size))) << size;
  }
  for (const char* cell : {"0 1 2 3", "0 1 2 3 4 5", "0 nan 0 0 0", "0 -1 0 0 0", "x 1 1 1 1"}) {
    EXPECT_FALSE(decode_sheet(fmt::format("podpool-usage 1\n2026-03-03\na\tb\t{}\nend\n", cell)));
  }
  EXPECT_THAT(decode_sheet("podpool-usage 2\n").error().message, testing::HasSubstr("newer"));
}

TEST(UsageSheet, HoldsAWeekOfTwoThousandUsersWhole) {
  const UsageSheet week = busy_week(2000);
  const SheetText encoded = encode_sheet(week, Precision::closed);
  EXPECT_LE(encoded.text.size(), max_sheet_bytes);
  EXPECT_EQ(encoded.rows_merged, 0);
  EXPECT_TRUE(decode_sheet(encoded.text)->days == week.days);
}

TEST(UsageSheet, MergesTheSmallestRowsPastItsBoundAndKeepsTheTotal) {
  const UsageSheet week = busy_week(3000);
  const SheetText encoded = encode_sheet(week, Precision::closed);
  EXPECT_LE(encoded.text.size(), max_sheet_bytes);
  const UsageTotals monday = decode_sheet(encoded.text)->days.at(week.head.day);
  EXPECT_EQ(monday.size(), 3000 - encoded.rows_merged + 1);
  EXPECT_TRUE(monday.contains({"firstname.lastname.2999@uni.example", "dask-large"}));
  EXPECT_FALSE(monday.contains({"firstname.lastname.0@uni.example", "dask-large"}));
  EXPECT_NEAR(sum_of(monday).pod_seconds() / sum_of(week.days.at(week.head.day)).pod_seconds(), 1,
              1e-6);
}

TEST(UsageBook, GivesEachWeekOfThirteenMonthsARecordOfItsOwn) {
  const std::vector<std::string> all = usage_records();
  for (Day today = on("2028-03-25"); today < on("2028-04-08"); today += days(1)) {
    const auto weeks = weeks_to_read({Day(), on("2999-01-01")}, today);
    EXPECT_LE(weeks.front(), today - days(366 + 31));
    std::set<std::string> names;
    for (const Day monday : weeks) names.insert(week_record(monday));
    EXPECT_EQ(names.size(), weeks.size());
    EXPECT_THAT(names, testing::IsSubsetOf(all));
  }
}

TEST(UsageBook, NeverChangesAClosedDayAndGetsOverAClockThatWasAhead) {
  UsageSheet journal;
  auto add = [&, number = 0U](const char* date) mutable {
    add_batch(journal, {{1, ++number}, on(date), {{on(date), {{{"ann", "work"}, {{1}}}}}}});
  };
  add("2026-03-02");
  add("2026-03-03");
  add("2026-03-02");
  EXPECT_EQ(sum_of(journal.days.at(on("2026-03-02"))).pod_seconds(), 1);
  EXPECT_EQ(sum_of(journal.days.at(on("2026-03-03"))).pod_seconds(), 2);
  add("2026-09-01");
  add("2026-03-04");
  EXPECT_EQ(sum_of(journal.days.at(on("2026-03-04"))).pod_seconds(), 1);
}

}  // namespace
}  // namespace podpool
