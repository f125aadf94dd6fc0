#include "kube/log_cursor.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace podpool::kube {
namespace {

using Lines = std::vector<std::string>;

std::string stamped(const std::string& seconds, const std::string& text) {
  return "2026-01-02T03:04:" + seconds + "Z " + text + "\n";
}

Lines feed(LogCursor& cursor, std::string_view chunk) {
  cursor.append(chunk);
  Lines lines;
  while (const auto line = cursor.next()) lines.emplace_back(*line);
  return lines;
}

TEST(LogCursor, ResumesFromAWholeSecondAndRepeatsNothing) {
  LogCursor cursor;
  EXPECT_EQ(cursor.resume(), "");
  const std::string seen = stamped("05.1", "a") + stamped("05.2", "b") + stamped("05.2", "b");
  EXPECT_EQ(feed(cursor, seen), (Lines{"a", "b", "b"}));
  EXPECT_EQ(cursor.resume(), "2026-01-02T03:04:05Z");
  EXPECT_EQ(feed(cursor, seen + stamped("05.2", "c") + stamped("06.0", "")), (Lines{"c", ""}));
}

TEST(LogCursor, KeepsALineWhoseTimeStepsBack) {
  LogCursor cursor;
  const std::string log = stamped("05.2", "out") + stamped("05.1", "err");
  EXPECT_EQ(feed(cursor, log), (Lines{"out", "err"}));
  cursor.resume();
  EXPECT_EQ(feed(cursor, log), Lines());
}

TEST(LogCursor, KeepsUtf8WholeWhereverAChunkEnds) {
  const std::string log = stamped("05.1", "größe 日本語 🙂");
  for (std::size_t cut = 0; cut < log.size(); ++cut) {
    LogCursor cursor;
    EXPECT_EQ(feed(cursor, log.substr(0, cut)), Lines());
    EXPECT_EQ(feed(cursor, log.substr(cut)), Lines{"größe 日本語 🙂"});
  }
}

TEST(LogCursor, HalfALineIsDroppedAfterABreakAndKeptAtTheEnd) {
  LogCursor cursor;
  EXPECT_EQ(feed(cursor, "2026-01-02T03:04:05.1Z wh"), Lines());
  cursor.resume();
  EXPECT_EQ(feed(cursor, "2026-01-02T03:04:05.1Z whole"), Lines());
  cursor.finish();
  EXPECT_EQ(feed(cursor, ""), Lines{"whole"});
}

TEST(LogCursor, NoPieceOfAnOverlongLineIsRepeated) {
  LogCursor cursor;
  const std::string log = stamped("05.1", std::string(600'000, 'x'));
  std::size_t bytes = 0;
  for (const std::string& piece : feed(cursor, log)) bytes += piece.size();
  EXPECT_EQ(bytes, 600'000U);
  cursor.resume();
  EXPECT_EQ(feed(cursor, log + stamped("05.2", "next")), Lines{"next"});
}

}  // namespace
}  // namespace podpool::kube
