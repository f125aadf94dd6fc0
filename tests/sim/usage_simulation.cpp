#include <fmt/core.h>

#include "sim/model_deployment.hpp"
#include "sim/simulation.hpp"

namespace podpool::sim {
namespace {

constexpr int steady_pods = 2;
constexpr int most_changing_pods = 4;
// How late a daemon may hear that a pod has come or gone.
constexpr double seconds_of_lag = 5;

const FleetSpec& usage_spec() {
  static const FleetSpec spec = model_fleet(R"(
    pools:
      steady: {min: 2, max: 2, worker: {image: work, cpu: 3}}
      changing: {max: 4, worker: {image: work, cpu: 3}})");
  return spec;
}

/// The model's own record of one pool.
struct TrueUsage {
  std::set<std::string> on_nodes;
  Instant since;
  double pod_seconds = 0;
  int changes = 0;

  void advance(Instant now) {
    pod_seconds +=
        to_seconds(now - std::exchange(since, now)) * static_cast<double>(on_nodes.size());
  }
};

class UsageSimulation {
 public:
  explicit UsageSimulation(std::uint64_t seed) : world_(seed) {}

  std::string run() {
    // The day ends under way, so that a week is written too.
    world_.run_for(24h - 1min - world_.up_to(3min));
    cluster_.watchers.push_back(watcher_);
    cluster_.pool("changing").kubelet.stop_time = world_.up_to(15s);
    daemons_.restart_all(0s);
    world_.run_for(20s);
    first_transitions_ = cluster_.lease.transitions;

    const auto rate = [this] { return world_.percent(50) ? world_.below(10) : 0; };
    cluster_.faults = {.lost_request = rate(),
                       .lost_reply = rate(),
                       .late_commit = rate(),
                       .transit_time = world_.up_to(400ms),
                       .watch_lag = world_.up_to(1s)};
    world_.every(30s, [this] { return rescale(); });
    // What a takeover loses could hide what is counted twice, so some runs have none.
    const bool is_calm = world_.percent(30);
    for (int round = 0; round < 3; ++round) {
      world_.run_for(1min + world_.up_to(30s));
      if (!is_calm) disturb_leader();
    }
    world_.run_for(1min);
    healed_ = true;
    cluster_.faults = {};
    world_.run_for(70s);
    return judge();
  }

 private:
  void note(const WatchEvent& event) {
    TrueUsage& truth = truths_[event.pod.pool];
    truth.advance(world_.now());
    const bool counts = !event.deleted && !event.pod.node.empty() && !event.pod.finished();
    const bool changed = counts ? truth.on_nodes.insert(event.pod.uid).second
                                : truth.on_nodes.erase(event.pod.uid) == 1;
    truth.changes += changed ? 1 : 0;
  }

  ModelDeployment::Slot* leader() {
    for (auto& slot : daemons_.slots) {
      if (slot && !slot->process.frozen() && !slot->instance.lack_of_authority()) return &slot;
    }
    return nullptr;
  }

  bool rescale() {
    auto* daemon = healed_ ? nullptr : leader();
    if (auto* pool = daemon != nullptr ? (*daemon)->find<ReplicasController>("changing") : nullptr)
      pool->scale({.target = world_.below(most_changing_pods + 1)}, [](const auto& /*effect*/) {});
    return !healed_;
  }

  void disturb_leader() {
    auto* daemon = leader();
    if (daemon == nullptr) return;
    const int kind = world_.below(3);
    if (kind == 0) daemons_.restart(*daemon, world_.up_to(10s));
    if (kind == 1) (*daemon)->process.freeze_for(world_.up_to(40s));
    if (kind == 2) (*daemon)->backend.network.partitioned_until = world_.now() + world_.up_to(40s);
  }

  std::string judge() {
    auto* daemon = leader();
    if (daemon == nullptr) return "nobody leads";
    std::optional<Result<UsageReport, Refusal>> report;
    const UsageQuery query{{Day(), day_of(world_.wall_time())}, [](const auto&) { return true; }};
    (*daemon)->instance.fleet()->usage_reader().read(query, [&](const auto& got) { report = got; });
    world_.run_until([&] { return report.has_value(); }, 1min);
    if (!report || !*report) return "usage cannot be read";
    const auto journal = decode_sheet(cluster_.records[journal_record].text);
    if (!journal || journal->days.size() != 1) return "a day that is over stays in the journal";

    const int takeovers = cluster_.lease.transitions - first_transitions_;
    for (auto& [name, truth] : truths_) {
      truth.advance(world_.now());
      const Used used = (*report)->rows[{name, ""}];
      const double excess = used.pod_seconds() - truth.pod_seconds;
      const bool is_steady = name == "steady";
      // A week keeps whole seconds.
      const double slack = 1 + (is_steady ? 0 : seconds_of_lag * truth.changes);
      const double may_lose = 60.0 * takeovers * (is_steady ? steady_pods : most_changing_pods);
      // A dead leader's lease must run out, and for most of that time nobody counts.
      const double must_lose = is_steady ? 3.0 * takeovers * steady_pods : 0;
      if (excess > slack - must_lose || -excess > slack + may_lose) {
        return fmt::format("pool {} is off by {:.1f} pod seconds after {} takeovers", name, excess,
                           takeovers);
      }
      if (std::abs(used.seconds[1] - 3 * used.pod_seconds()) > 3) return "CPU is not by requests";
    }
    return "";
  }

  World world_;
  ModelCluster cluster_{world_};
  std::map<std::string, TrueUsage> truths_;
  std::shared_ptr<ModelPool::Watcher> watcher_ =
      std::make_shared<ModelPool::Watcher>([this](const WatchEvent& event) { note(event); });
  int first_transitions_ = 0;
  bool healed_ = false;
  ModelDeployment daemons_{cluster_, usage_spec};
};

}  // namespace

std::string simulate_usage(std::uint64_t seed) { return UsageSimulation(seed).run(); }

}  // namespace podpool::sim
