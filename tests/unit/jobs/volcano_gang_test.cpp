// The phases and messages are those that Volcano's scheduler of May 2023 wrote for real jobs.
#include "jobs/volcano_gang.hpp"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "jobs/job_cause.hpp"

namespace podpool::jobs {
namespace {

constexpr auto no_pod_yet =
    "3/0 tasks in gang unschedulable: pod group is not ready, 3 minAvailable";
constexpr auto half_made =
    "1/1 tasks in gang unschedulable: pod group is not ready, 1 Pending, 2 minAvailable; Pending: "
    "1 Unschedulable";
constexpr auto one_failed =
    "1/2 tasks in gang unschedulable: pod group is not ready, 1 Failed, 1 Running, 2 minAvailable";
constexpr auto no_room =
    "2/3 tasks in gang unschedulable: pod group is not ready, 3 Pending, 3 minAvailable; Pending: "
    "1 Schedulable, 2 Unschedulable";

std::string cause(const char* phase, const char* verdict, const Json& events = Json()) {
  Json group{{"spec", {{"queue", "small"}}}, {"status", {{"phase", phase}}}};
  if (verdict != nullptr) {
    group["status"]["conditions"].push_back({{"type", "Unschedulable"},
                                             {"status", "True"},
                                             {"reason", "NotEnoughResources"},
                                             {"message", verdict}});
  }
  return cause_in_pod_group(group, events).value_or(Trouble()).message;
}

TEST(VolcanoGang, IsNotUnschedulableForLackOfPods) {
  EXPECT_EQ(cause("", nullptr), "");
  EXPECT_EQ(cause("Inqueue", no_pod_yet), "");
  EXPECT_EQ(cause("Inqueue", half_made), "");
  EXPECT_EQ(cause("Unknown", one_failed), "");
}

TEST(VolcanoGang, IsUnschedulableForLackOfRoomUntilItRuns) {
  EXPECT_EQ(cause("Inqueue", no_room), std::string("NotEnoughResources: ") + no_room);
  EXPECT_EQ(cause("Running", no_room), "");
  EXPECT_EQ(cause("Completed", no_room), "");
}

TEST(VolcanoGang, SaysWhatItsQueueObjectsTo) {
  const Json events = Json::parse(R"({"items": [
    {"type": "Normal", "reason": "Unschedulable", "message": "queue resource quota insufficient"},
    {"type": "Warning", "reason": "Unschedulable", "message": "0/0 tasks in gang unschedulable"}]})");
  const std::string objection = "it waits in queue small: queue resource quota insufficient";
  EXPECT_EQ(cause("Pending", no_pod_yet, events), objection);
  // By its source, a newer Volcano writes no condition while there is no pod.
  EXPECT_EQ(cause("Pending", nullptr, events), objection);
  EXPECT_NE(cause("Pending", no_pod_yet), "");
  EXPECT_EQ(cause("Inqueue", no_pod_yet, events), "");
}

TEST(VolcanoGang, ThePodThatDoesNotFitExplainsTheJob) {
  const auto pod = [](const char* reason, const char* message) {
    return Pod{.reason = reason, .message = message, .waiting = Reason::unschedulable};
  };
  std::vector pods{
      pod("Unschedulable", half_made),
      pod("Schedulable", "Pod default/half-a-worker-0 can possibly be assigned to lab")};
  JobRecord job{.replicas = 3};
  EXPECT_FALSE(explain_by_pods(job, pods));
  pods.push_back(pod("Unschedulable", "0/1 nodes are unavailable"));
  EXPECT_TRUE(explain_by_pods(job, pods));
  EXPECT_EQ(job.message, "Unschedulable: 0/1 nodes are unavailable");
}

}  // namespace
}  // namespace podpool::jobs
