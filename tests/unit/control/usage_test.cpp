#include "unit/control/group_fixture.hpp"

namespace podpool::sim {
namespace {

using std::chrono::days;

class UsageTest : public GroupTest {
 protected:
  void serve_work() { serve(std::string(work_profile) + "    expireAfter: 24h\n"); }
  Day today() { return day_of(world.wall_time()); }

  Result<UsageReport, Refusal> read(Period period) {
    return await<UsageReport>([&](const auto& reply) {
      daemon->instance.fleet()->usage_reader().read(
          {period, [](const UsageKey& /*key*/) { return true; }}, reply);
    });
  }

  double ann_between(Day since, Day until) {
    return read({since, until})->rows[{"ann", "work"}].pod_seconds();
  }
  double ann_ever() { return ann_between(Day(), today()); }

  /// One pod of Ann's, from an hour before midnight until ten minutes after.
  void work_past_midnight() {
    world.run_for(today() + 23h - world.wall_time());
    serve_work();
    run("a", "ann", 1);
    world.run_for(70min);
  }
};

TEST_F(UsageTest, CountsRequestsWhilePodsHaveANodeUntilTheyAreGoneOrStuck) {
  ModelPool& pods = cluster.pool("a");
  pods.kubelet = {.starts_pods = false, .stop_time = 20s};
  serve_work();
  run("a", "ann", 3, {{"cpu", "2"}});
  world.run_for(5min);
  EXPECT_EQ(cluster.record_writes, 0);

  const auto names = pods.live();
  pods.start(names[0]);
  pods.start(names[1]);
  world.run_for(100s);
  pods.kill_node_of(names[1]);
  pods.delete_gracefully(names[0]);
  pods.delete_gracefully(names[1]);
  world.run_for(10min);
  const Used used = read({today(), today()})->rows.at({"ann", "work"});
  EXPECT_NEAR(used.pod_seconds(), (100 + 20) + (100 + 30 + 30), 0.1);
  EXPECT_NEAR(used.seconds[1], 2 * used.pod_seconds(), 0.1);
  EXPECT_LE(cluster.record_writes, 7);
}

TEST_F(UsageTest, AKillLosesNoMoreThanOneIntervalAndACleanStopNothing) {
  serve_work();
  run("a", "ann", 1);
  world.run_for(78s);
  double before = ann_ever();
  serve_work();
  EXPECT_NEAR(ann_ever(), before - 28, 2);

  world.run_for(20s);
  before = ann_ever();
  daemon->instance.stop_writing();
  ASSERT_TRUE(world.run_until([&] { return !daemon->instance.writing(); }, 1s));
  serve_work();
  EXPECT_NEAR(ann_ever(), before + 1, 0.5);
}

TEST_F(UsageTest, KeepsDaysApartForThirteenMonthsAndThenReusesTheirRecord) {
  const Day first = today();
  work_past_midnight();
  EXPECT_NEAR(ann_between(first, first), 3600, 3);
  EXPECT_NEAR(ann_between(today(), today()), 610, 3);
  EXPECT_THAT(decode_sheet(cluster.records.at(journal_record).text)->days, SizeIs(1));

  daemon.reset();
  world.run_for(days(396));
  serve_work();
  EXPECT_NEAR(ann_between(first, first), 3600, 3);
  daemon.reset();
  world.run_for(days(9));
  work_past_midnight();
  EXPECT_EQ(ann_between(first, first + days(1)), 0);
  EXPECT_EQ(decode_sheet(cluster.records.at(week_record(first)).text)->head.day,
            monday_of(first) + std::chrono::weeks(weeks_in_ring));
}

TEST_F(UsageTest, LeavesANewerJournalAloneAndStoresWhatWaitedOnceItIsGone) {
  cluster.records[journal_record] = {"podpool-usage 2\n", "theirs"};
  serve_work();
  run("a", "ann", 1);
  world.run_for(10min);
  EXPECT_EQ(cluster.record_writes, 0);
  EXPECT_THAT(read({today(), today()}).error().message, HasSubstr("a newer podpool"));

  cluster.records.clear();
  world.run_for(6min);
  serve_work();
  EXPECT_NEAR(ann_ever(), 16 * 60, 31);
}

TEST_F(UsageTest, KeepsADayInTheJournalWhileItsWeekIsDamaged) {
  const Day first = today();
  cluster.records[week_record(first)] = {"rubbish", "theirs"};
  work_past_midnight();
  EXPECT_EQ(cluster.records.at(week_record(first)).text, "rubbish");
  EXPECT_EQ(read({first, first}).error().kind, Refusal::Kind::conflict);

  cluster.records.erase(week_record(first));
  world.run_for(6min);
  EXPECT_TRUE(cluster.records.contains(week_record(first)));
  EXPECT_NEAR(ann_between(first, first), 3600, 3);
}

TEST_F(UsageTest, IsOffWithoutItsRightsAndHoldsUpNoPool) {
  cluster.refuses_records = {Reason::forbidden, "configmaps is forbidden"};
  serve_work();
  run("a", "ann", 1);
  world.run_for(1min);
  EXPECT_THAT(read({today(), today()}).error().message, HasSubstr("usage is off"));
  EXPECT_FALSE(controller("a").status().problem);

  cluster.refuses_records.reset();
  EXPECT_THAT(read({today(), today()})->problem, HasSubstr("usage is off"));
  world.run_for(5min);
  EXPECT_EQ(read({today(), today()})->problem, "");
}

}  // namespace
}  // namespace podpool::sim
