#include "pool/spare.hpp"

#include <algorithm>
#include <map>

namespace podpool {

std::vector<const Worker*> short_of_room(const Roster& roster, std::size_t most) {
  const auto tells_of_room = [](std::string_view message) {
    return message.find("Insufficient") != message.npos ||
           message.find("Too many pods") != message.npos;
  };
  std::vector<const Worker*> found;
  if (std::ranges::none_of(roster.messages(Reason::unschedulable),
                           [&](const auto& entry) { return tells_of_room(entry.first); })) {
    return found;
  }
  for (const Worker* worker : roster.unstarted()) {
    if (found.size() == most) break;
    if (worker->pod.node.empty() && tells_of_room(worker->pod.message)) found.push_back(worker);
  }
  return found;
}

std::vector<std::string> room_for(const Resources& requests, const Roster& placeholders,
                                  const std::set<std::string>& given_up) {
  std::map<std::string_view, std::vector<const Pod*>> by_node;
  for (const Worker* each : placeholders.expendable()) {
    const Pod& pod = each->pod;
    if (!pod.node.empty() && !pod.node_lost && !given_up.contains(pod.name))
      by_node[pod.node].push_back(&pod);
  }
  const auto fullest =
      std::ranges::max_element(by_node, {}, [](const auto& entry) { return entry.second.size(); });
  std::vector<std::string> chosen;
  if (fullest == by_node.end()) return chosen;
  Resources freed;
  for (const Pod* pod : fullest->second) {
    chosen.push_back(pod->name);
    freed += pod->requests;
    const auto is_still_short = [&](Resource resource) {
      return freed[resource] > 0 && freed[resource] < requests[resource];
    };
    if (std::ranges::none_of(all_resources, is_still_short)) break;
  }
  return chosen;
}

Plan plan_spare(const PoolState& state, const SpareOrders& orders, Instant now) {
  if (!state.view_is_whole()) return {};
  PlanBuilder plan(state, now);
  plan.clear_away();
  const auto has_no_node = [](const Worker* each) {
    return each->occupies() && each->pod.node.empty();
  };
  // One that waits for a node could take the very room that another gives up.
  const bool may_give_up = std::ranges::none_of(state.roster().all(), has_no_node);
  const int wanted = state.within_share(orders.wanted);
  for (const Worker* each : state.roster().expendable()) {
    const Pod& pod = each->pod;
    if (pod.template_hash != state.policy().template_hash) {
      plan.remove(*each, DeleteReason::outdated);
    } else if (plan.staying() > wanted || pod.node_lost ||
               (orders.room == RoomIs::awaited && pod.node.empty()) ||
               (may_give_up && orders.given_up.contains(pod.name))) {
      plan.remove(*each, DeleteReason::shrink);
    }
  }
  if (orders.room == RoomIs::enough) {
    for (const std::string& name : state.launches().uncertain()) plan.create({.name = name});
    int missing = std::min(wanted - state.committed(), plan.start_room());
    while (missing > 0 && plan.create({})) --missing;
  }
  return std::move(plan).finish();
}

}  // namespace podpool
