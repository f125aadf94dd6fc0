#include "jobs/volcano_gang.hpp"

#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace podpool::jobs {
namespace {

std::optional<int> number_before(std::string_view text, std::string_view words) {
  const std::size_t end = text.find(words);
  if (end == text.npos) return std::nullopt;
  text = text.substr(0, end);
  return parse_integer<int>(text.substr(text.find_last_not_of("0123456789") + 1));
}

/// As in "2/0 tasks in gang unschedulable: pod group is not ready, 2 minAvailable", or in
/// "1/2 tasks ..., 1 Failed, 1 Running, 2 minAvailable": room on a node would mend neither.
bool is_about_missing_pods(std::string_view verdict) {
  const auto seen = number_before(verdict, " tasks in gang");
  const auto needed = number_before(verdict, " minAvailable");
  const bool wants_room =
      number_before(verdict, " Pending") || number_before(verdict, " Pipelined");
  return seen && needed && (*seen < *needed || !wants_room);
}

/// The scheduler's warnings only repeat the condition.
std::string objection_in(const Json& events) {
  const Json* latest = nullptr;
  for (const Json& event : value_at(events, "/items")) {
    if (text_at(event, "/reason") != "Unschedulable" || text_at(event, "/type") != "Normal")
      continue;
    if (latest == nullptr || text_at(event, "/lastTimestamp") >= text_at(*latest, "/lastTimestamp"))
      latest = &event;
  }
  return latest == nullptr ? "" : text_at(*latest, "/message");
}

}  // namespace

bool waits_for_its_gang(const Pod& pod) {
  return pod.node.empty() && (pod.reason == "Schedulable" || is_about_missing_pods(pod.message));
}

bool is_queued(const Json& group) {
  const std::string phase = text_at(group, "/status/phase");
  return phase.empty() || phase == "Pending";
}

std::optional<Trouble> cause_in_pod_group(const Json& group, const Json& events) {
  const std::string phase = text_at(group, "/status/phase");
  if (phase == "Running" || phase == "Completed") return std::nullopt;
  if (const std::string objection = objection_in(events); is_queued(group) && !objection.empty()) {
    return Trouble{Reason::unschedulable,
                   joined("it waits in queue " + text_at(group, "/spec/queue"), objection)};
  }
  for (const Json& condition : value_at(group, "/status/conditions")) {
    if (text_at(condition, "/type") != "Unschedulable" || text_at(condition, "/status") != "True")
      continue;
    const std::string verdict = text_at(condition, "/message");
    if (is_queued(group) || !is_about_missing_pods(verdict))
      return Trouble{Reason::unschedulable, joined(text_at(condition, "/reason"), verdict)};
  }
  return std::nullopt;
}

}  // namespace podpool::jobs
