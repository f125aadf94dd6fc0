// Two users want pods for good, and a third does what it can to keep more than its share.

#include <fmt/core.h>

#include "control/replicas_controller.hpp"
#include "sim/model_backend.hpp"
#include "sim/simulation.hpp"

namespace podpool::sim {
namespace {

constexpr Duration drain_timeout = 40s;
constexpr Duration grace_period = 30s;
// The manual's promise: 6 s until workers are told, and 30 s for a pod on a dead node.
constexpr Duration time_to_share = 2 * drain_timeout + grace_period + 45s;
constexpr int owners = 3;

class FairnessSimulation {
 public:
  explicit FairnessSimulation(std::uint64_t seed) : world_(seed) {}

  std::string run() {
    cluster_.faults = {.transit_time = world_.up_to(100ms), .watch_lag = world_.up_to(500ms)};
    if (world_.percent(30)) rival_pools_.resize(1);
    daemon_.instance.lead_alone();
    world_.run_for(1s);
    for (const char* pool : rival_pools_) make(pool, "rival");
    for (const char* pool : {"a", "b"}) make(pool, pool);
    world_.run_for(2s);
    for (const char* pool : rival_pools_)
      scale(pool, budget_ / static_cast<int>(rival_pools_.size()), 100);
    world_.run_for(10s);

    const int busy_percent = world_.percent(50) ? 100 : 80;
    world_.every(200ms + world_.up_to(20s), [=, this] { return disturb_as_rival(busy_percent); });
    for (const char* pool : {"a", "b"}) want_for_good(pool);
    world_.every(1min, [this] { return kill_a_node(); });
    world_.every(2min, [this] { return reload(); });
    world_.every(1s, [this] { return check(); });
    world_.run_until([this] { return !violation_.empty(); }, 4min);
    return violation_;
  }

 private:
  struct User {
    int target = 0;
    Instant content_at;  // When it last had its share, or that share was last raised.
  };

  [[nodiscard]] FleetSpec spec() const {
    return model_fleet(fmt::format(R"(
      budget: {{pods: {}}}
      profiles:
        work: {{max: 20, expireAfter: 1h, drainTimeout: {}s, worker: {{image: "work:{}"}}}})",
                                   budget_, drain_timeout / 1s, image_));
  }

  void make(const std::string& pool, const std::string& user) {
    cluster_.pool(pool).kubelet.stop_time = world_.up_to(grace_period);
    daemon_.instance.fleet()->make_pool(pool, {"work", user}, {}, [this](const auto& claim) {
      if (!claim) violation_ = "a pool was not made";
    });
  }

  void scale(const std::string& pool, int target, int busy_percent) {
    std::vector<std::string> busy = cluster_.pool(pool).live();
    std::erase_if(busy, [&](const std::string&) { return !world_.percent(busy_percent); });
    daemon_.find<ReplicasController>(pool)->scale({.target = target, .busy = busy},
                                                  [](const auto&) {});
  }

  bool disturb_as_rival(int busy_percent) {
    for (const char* pool : rival_pools_) {
      const int target = world_.percent(40) ? 0 : world_.below(21);
      scale(pool, target, busy_percent);
      // Idle for a moment only, in the hope that another is recalled for it.
      world_.after(world_.up_to(50ms), [=, this] { scale(pool, target, 100); });
    }
    return true;
  }

  void want_for_good(const std::string& pool) {
    User& user = users_[pool] = {1 + world_.below(12), world_.now()};
    scale(pool, user.target, 100);
    world_.every(2s, [this, pool, &user] {
      if (world_.percent(5)) {
        dip(pool, user);
      } else {
        scale(pool, user.target, 100);
      }
      return true;
    });
  }

  void dip(const std::string& pool, User& user) {
    scale(pool, 0, 100);
    world_.after(world_.up_to(300ms), [this, pool, &user] { scale(pool, user.target, 100); });
    // Room that was given to another while the user asked for none must be taken back anew.
    world_.after(1s, [this, &user, before = creates()] {
      if (creates() != before) user.content_at = world_.now();
    });
  }

  [[nodiscard]] int creates() const {
    int sum = 0;
    for (const auto& entry : cluster_.pools) sum += entry.second.creates_received;
    return sum;
  }

  bool kill_a_node() {
    for (auto& [name, pool] : cluster_.pools) {
      for (const std::string& pod : pool.running()) {
        if (world_.percent(25)) pool.kill_node_of(pod);
      }
    }
    return true;
  }

  bool reload() {
    ++image_;
    const int before = std::exchange(budget_, world_.percent(50) ? budget_ : 6 + world_.below(10));
    for (auto& entry : users_) {
      if (budget_ != before) entry.second.content_at = world_.now();
    }
    daemon_.instance.configure(spec());
    return true;
  }

  /// A user's own pods that are on their way out are that user's share too.
  bool check() {
    for (auto& [name, user] : users_) {
      const auto counts = [&](const auto& entry) {
        const Pod& pod = entry.second;
        return !pod.terminating || world_.wall_time() < pod.ends_by + termination_patience;
      };
      const auto pods = std::ranges::count_if(cluster_.pool(name).pods(), counts);
      if (pods >= std::min(user.target, budget_ / owners)) user.content_at = world_.now();
      if (world_.now() > user.content_at + time_to_share)
        violation_ = "a user stayed below their share";
    }
    return true;
  }

  World world_;
  ModelCluster cluster_{world_};
  std::vector<const char*> rival_pools_{"r1", "r2", "r3"};
  int budget_ = 12;
  int image_ = 1;
  std::map<std::string, User> users_;
  std::string violation_;
  ModelDaemon daemon_{cluster_, spec()};
};

}  // namespace

std::string simulate_fairness(std::uint64_t seed) { return FairnessSimulation(seed).run(); }

}  // namespace podpool::sim
