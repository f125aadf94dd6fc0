#include <fmt/core.h>

#include "base/text.hpp"
#include "pool/intent_format.hpp"
#include "sim/model_deployment.hpp"
#include "sim/simulation.hpp"

namespace podpool::sim {
namespace {

constexpr int hosted_budget = 7;
constexpr auto hosted_pools = std::to_array<const char*>({"shared", "a", "b", "c", "d"});

const FleetSpec& hosted_spec() {
  static const FleetSpec spec = model_fleet(fmt::format(R"(
    budget: {{pods: {}}}
    x-pool: &pool {{max: 5, scheduler: {{kind: dask}}, worker: {{image: work}}}}
    pools: {{shared: *pool}}
    profiles: {{work: {{<<: *pool, expireAfter: 1h}}}})",
                                                        hosted_budget));
  return spec;
}

/// Pools that host their schedulers, more of them than the budget has room for.
class HostedSimulation {
 public:
  explicit HostedSimulation(std::uint64_t seed) : world_(seed) {}

  std::string run() {
    set_scene();
    world_.every(20s, [this] { return disturb(); });
    world_.every(40s, [this] { return kill_a_scheduler(); });
    world_.run_until([this] { return !violation_.empty(); }, 4min);
    healed_ = true;
    cluster_.faults = {};
    world_.run_for(3min);
    check_settled();

    const auto before = addressed_;
    daemons_.restart_all(1s);
    world_.run_for(1min);
    require(addressed_ == before, "a restart changed a scheduler");
    Fleet& fleet = *leader()->fleet();
    for (const char* name : hosted_pools) {
      if (UserPool* pool = fleet.user_pool(name))
        pool->end(EndReason::deleted, [](const auto& /*refusal*/) {});
    }
    world_.run_for(2min);
    for (const std::string name : hosted_pools) {
      const bool is_gone = cluster_.pool(name).pods().empty() && schedulers(name).pods().empty() &&
                           schedulers(name).key_digest.empty();
      require(name == "shared" || is_gone, "a deleted pool left something behind");
    }
    return violation_;
  }

 private:
  void require(bool holds, const char* rule) {
    if (!holds && violation_.empty()) violation_ = rule;
  }

  ModelPool& schedulers(const std::string& pool) { return cluster_.pool(pool + ".scheduler"); }

  Intent stored(const std::string& pool) {
    const auto intent = decode_intent(cluster_.pool(pool).state.text);
    return intent ? *intent : Intent();
  }

  void set_scene() {
    const auto rate = [this] { return world_.percent(50) ? world_.below(10) : 0; };
    cluster_.faults = {
        rate(),          rate(), rate(), rate(), rate(), world_.up_to(200ms), world_.up_to(400ms),
        world_.up_to(3s)};
    for (const std::string name : hosted_pools) {
      schedulers(name).kubelet = {.start_time = world_.up_to(20s), .stop_time = world_.up_to(15s)};
      cluster_.pool(name).on_stored = [this, name] { check_record(name); };
      world_.every(15s, [this, name] { return call(name); });
    }
    cluster_.watchers.push_back(watcher_);
    cluster_.on_delete_sent = [this](const SentWrite& write) -> ModelCluster::OnLanded {
      const std::string pool = write.pool.substr(0, write.pool.find('.'));
      return [=, this](bool applied, bool /*answered*/) {
        const Intent intent = stored(pool);
        require(!applied || intent.deleting || intent.scheduler.pod != write.pod,
                "a pool's scheduler was deleted");
      };
    };
    daemons_.restart_all(0s);
  }

  void check_record(const std::string& pool) {
    const Intent intent = stored(pool);
    std::string& known = addressed_[pool];
    const std::string& uid = intent.scheduler.uid;
    if (cluster_.pool(pool).state.version.empty()) known.clear();
    const bool has_failed =
        intent.deleting && intent.deleting->reason == EndReason::scheduler_failed;
    require(!has_failed || killed_.contains(intent.scheduler.pod),
            "a healthy scheduler was called dead");
    if (uid.empty() || uid == known) return;
    require(known.empty() || pool == "shared", "a user's pool got a second scheduler");
    require(intent.scheduler.key_digest == schedulers(pool).key_digest,
            "the scheduler's key is not the stored one");
    known = uid;
  }

  void note(const WatchEvent& event) {
    const Pod& pod = event.pod;
    const bool is_new = ++events_of_[pod.uid] == 1;
    if (!is_new) return;
    if (!pod.pool.ends_with(scheduler_suffix))
      return require(pod.made_for != 0, "a worker was made with no scheduler's address");
    // No client can keep a repeated create from making anew a pod that has come and gone.
    if (++times_made_[pod.name] > 1) return;
    const auto is_another = [&](const std::string& name) {
      return name != pod.name && times_made_[name] == 1;
    };
    require(std::ranges::none_of(cluster_.pool(pod.pool).live(), is_another),
            "a pool has two schedulers");
  }

  bool disturb() {
    if (!healed_) daemons_.disturb(30s);
    return !healed_;
  }

  bool kill_a_scheduler() {
    ModelPool& pods =
        schedulers(hosted_pools.at(static_cast<std::size_t>(world_.below(hosted_pools.size()))));
    for (const std::string& name : healed_ ? std::vector<std::string>() : pods.live()) {
      killed_.insert(name);
      const int way = world_.below(4);
      if (way == 0) pods.finish(name, 137);
      if (way == 1) pods.evict(name);
      if (way == 2) pods.delete_gracefully(name);
      if (way == 3) pods.vanish(name);
    }
    return !healed_;
  }

  Instance* leader() {
    for (auto& slot : daemons_.slots) {
      if (slot && !slot->process.frozen() && !slot->instance.why_not_serving())
        return &slot->instance;
    }
    return nullptr;
  }

  bool call(const std::string& name) {
    Instance* instance = healed_ ? nullptr : leader();
    if (instance == nullptr) return !healed_;
    const auto ignore = [](const auto& /*answer*/) {};
    if (PoolController* pool = instance->find(name)) {
      pool->scale_requests()->scale({.goal = Goal{1 + world_.below(4)}}, ignore);
    } else if (name != "shared") {
      instance->fleet()->make_pool(name, {"work", "owner-of-" + name}, {}, ignore);
    }
    return true;
  }

  void check_settled() {
    int pods = 0;
    int hosted = 0;
    int waiting = 0;
    for (const std::string name : hosted_pools) {
      const Intent intent = stored(name);
      const auto running = schedulers(name).running();
      const auto workers = cluster_.pool(name).live();
      pods += static_cast<int>(schedulers(name).pods().size() + workers.size());
      require(!intent.deleting, "a pool has not finished ending");
      if (running.empty()) {
        require(name != "shared", "a configured pool has no scheduler");
        require(workers.empty(), "a worker outlived its scheduler");
        waiting += intent.origin ? 1 : 0;
        continue;
      }
      ++hosted;
      require(running == std::vector{intent.scheduler.pod} && !intent.scheduler.address.empty(),
              "the scheduler is not the stored one");
      require(!intent.goal || !workers.empty(), "a scheduler has no worker");
      for (const std::string& worker : workers) {
        require(cluster_.pool(name).pods().at(worker).made_for == stable_hash(running.front()),
                "a worker has an old scheduler's address");
      }
    }
    require(pods <= hosted_budget, "the budget is passed");
    require(waiting == 0 || hosted == hosted_budget / 2, "a scheduler waits though there is room");
  }

  World world_;
  ModelCluster cluster_{world_};
  std::shared_ptr<ModelPool::Watcher> watcher_ =
      std::make_shared<ModelPool::Watcher>([this](const WatchEvent& event) { note(event); });
  std::map<std::string, std::string> addressed_;  // The uid of each pool's scheduler.
  std::map<std::string, int> events_of_;
  std::map<std::string, int> times_made_;
  std::set<std::string> killed_;
  std::string violation_;
  bool healed_ = false;
  ModelDeployment daemons_{cluster_, hosted_spec};
};

}  // namespace

std::string simulate_hosted(std::uint64_t seed) { return HostedSimulation(seed).run(); }

}  // namespace podpool::sim
