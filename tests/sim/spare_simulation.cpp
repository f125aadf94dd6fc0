#include <algorithm>

#include "sim/model_deployment.hpp"
#include "sim/simulation.hpp"

namespace podpool::sim {
namespace {

constexpr int room_on_nodes = 6;
constexpr int spare_budget = 8;
constexpr auto pools_beside_spare = std::to_array<const char*>({"own", "other"});

/// Placeholders beside two pools, on nodes that hold a few pods and take them first come, first
/// served.
class SpareSimulation {
 public:
  explicit SpareSimulation(std::uint64_t seed) : world_(seed) {}

  std::string run() {
    const auto rate = [this] { return world_.percent(50) ? world_.below(10) : 0; };
    cluster_.faults = {
        rate(),          rate(), rate(), rate(), rate(), world_.up_to(200ms), world_.up_to(400ms),
        world_.up_to(3s)};
    daemons_.restart_all(0s);
    world_.every(200ms, [this] { return schedule(); });
    world_.every(20s, [this] { return disturb(); });
    world_.run_for(3min);
    healed_ = true;
    cluster_.faults = {};
    world_.run_for(2min);
    for (int round = 0; round < 3; ++round) check_settled(world_.below(5), world_.below(5));

    check_settled(0, 0);
    scale("other", 5);
    world_.run_for(2s);
    require(placed("other") == 5, "a worker waited for a placeholder's room");
    world_.run_for(10s);
    const auto before = names("spare");
    daemons_.restart_all(1s);
    world_.run_for(1min);
    require(names("spare") == before, "a takeover changed the placeholders");
    spare_ = "0";
    daemons_.restart_all(1s);
    world_.run_for(1min);
    require(names("spare").empty(), "placeholders outlived their configuration");
    return violation_;
  }

 private:
  void require(bool holds, const char* rule) {
    if (!holds && violation_.empty()) violation_ = rule;
  }

  FleetSpec spec() const {
    return model_fleet("budget: {pods: " + std::to_string(spare_budget) + "}\n" +
                       "pools: {own: {max: 9, spare: " + spare_ + ", worker: {image: work}}, " +
                       "other: {max: 9, worker: {image: work}}}");
  }

  /// The pods of the pools whose name has this part.
  std::vector<Pod> pods(std::string_view part) {
    std::vector<Pod> found;
    for (const auto& [name, pool] : cluster_.pools) {
      const bool is_spare = name.find("spare") != name.npos;
      if (!part.empty() && (is_spare ? "spare" : name) != part) continue;
      for (const auto& entry : pool.pods()) found.push_back(entry.second);
    }
    return found;
  }

  std::set<std::string> names(std::string_view part) {
    std::set<std::string> found;
    for (const Pod& pod : pods(part)) found.insert(pod.name);
    return found;
  }

  int placed(std::string_view part) {
    return static_cast<int>(
        std::ranges::count_if(pods(part), [](const Pod& pod) { return !pod.node.empty(); }));
  }

  bool schedule() {
    for (auto& entry : cluster_.pools)
      entry.second.kubelet = {.starts_pods = false, .stop_time = 0s};
    std::vector<Pod> all = pods("");
    std::ranges::sort(all, {}, &Pod::created);
    for (const Pod& pod : all) {
      if (!pod.node.empty() || !pod.live()) continue;
      ModelPool& pool = cluster_.pool(pod.pool);
      if (placed("") < room_on_nodes) {
        pool.start(pod.name);
      } else if (pod.message.empty()) {
        pool.edit(pod.name, [](Pod& waiting) {
          waiting.waiting = Reason::unschedulable;
          waiting.message = "0/1 nodes are available: 1 Insufficient cpu.";
        });
      }
    }
    return true;
  }

  void scale(const char* name, int target) {
    for (const auto& daemon : daemons_.slots) {
      PoolController* pool = daemon ? daemon->instance.find(name) : nullptr;
      if (pool != nullptr) pool->scale_requests()->scale({.target = target}, [](const auto&) {});
    }
  }

  bool disturb() {
    if (healed_) return false;
    daemons_.disturb(30s);
    for (const char* name : pools_beside_spare) scale(name, world_.below(5));
    return true;
  }

  void check_settled(int own, int other) {
    scale("own", own);
    scale("other", other);
    world_.run_for(40s);
    const int workers = own + other;
    require(placed("own") + placed("other") == std::min(workers, room_on_nodes),
            "a placeholder keeps a worker from a node, or from the budget");
    const auto before = names("spare");
    const int wanted = workers > room_on_nodes ? 0 : std::min(3, spare_budget - workers);
    require(std::ssize(before) == wanted, "there are too many or too few placeholders");
    world_.run_for(1min);
    require(names("spare") == before, "placeholders churn");
  }

  World world_;
  ModelCluster cluster_{world_};
  std::string spare_ = "3";
  ModelDeployment daemons_{cluster_, [this] { return spec(); }};
  bool healed_ = false;
  std::string violation_;
};

}  // namespace

std::string simulate_spare(std::uint64_t seed) { return SpareSimulation(seed).run(); }

}  // namespace podpool::sim
