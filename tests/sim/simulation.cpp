#include "sim/simulation.hpp"

#include "sim/model_deployment.hpp"
#include "sim/referee.hpp"

namespace podpool::sim {
namespace {

constexpr Duration time_with_faults = 4min;
constexpr Duration time_to_settle = 11min;

class Simulation {
 public:
  explicit Simulation(std::uint64_t seed) : world_(seed) {}

  std::string run() {
    set_scene();
    world_.every(3s, [this] { return disturb_cluster(); });
    world_.every(25s, [this] {
      if (!healed_) daemons_.disturb(40s);
      return !healed_;
    });
    world_.every(1s, [this] { return check_writers(); });
    next_scale_call();
    next_busy_list();
    next_drain_call();
    next_block_call();
    world_.run_until([this] { return !referee_.violation().empty(); }, time_with_faults);
    if (!referee_.violation().empty()) return referee_.violation();

    heal();
    world_.run_for(1min);
    // One that was frozen has missed a reload.
    for (const Slot& daemon : daemons_.slots) {
      if (daemon) daemon->instance.configure(specs());
    }
    world_.run_for(time_to_settle);
    const std::string unsettled = referee_.what_is_unsettled();
    referee_.require(unsettled.empty(), "it did not converge: " + unsettled);
    referee_.require(open_calls_ == 0, "a request was never answered");

    retire_one();
    // At max there was no place for a probe.
    if (!policy_.variants.empty()) world_.run_for(time_to_settle);
    for (const std::string& name : workers().live()) {
      referee_.require(workers().pods().at(name).variant != "on-demand", "it did not move back");
    }
    const int writes = write_count();
    daemons_.restart_all(1s);
    world_.run_for(1min);
    referee_.require(write_count() == writes, "a restart disturbed a settled pool");
    check_shortfall();
    return referee_.violation();
  }

 private:
  using Slot = ModelDeployment::Slot;
  using Done = std::function<void(bool answered)>;

  ModelPool& workers() { return cluster_.pool(worker_pool); }
  int write_count() {
    return workers().creates_received + workers().deletes_received + workers().stores_received;
  }

  template <class T>
  const T& any_of(const std::vector<T>& choices) {
    return choices[static_cast<std::size_t>(world_.below(static_cast<int>(choices.size())))];
  }

  void set_scene() {
    const auto rate = [this] { return world_.percent(50) ? world_.below(12) : 0; };
    cluster_.faults = {
        rate(), rate(), rate(), rate(), rate(), world_.up_to(200ms), world_.up_to(400ms)};
    policy_ = {.max = max_workers, .template_hash = 1};
    if (world_.percent(25)) policy_.shrink_delay = 10s;
    if (world_.percent(25)) policy_.max_starting = 1 + world_.below(6);
    if (world_.percent(25)) policy_.startup_timeout = 20s;
    policy_.max_surge.workers = 2 + world_.below(5);
    policy_.replace_outdated = world_.percent(30);
    if (world_.percent(50)) policy_.drain_timeout = 20s;
    if (world_.percent(25)) {
      policy_.variants = {{"spot", max_workers, 1}, {"on-demand", max_workers, 1}};
      policy_.fallback_after = 10s;
    }
    workers().add({.name = "foreign-running", .phase = Phase::running, .owned = true});
    workers().add({.name = "foreign-failed", .phase = Phase::failed, .owned = true});
    cluster_.pool(block_pool).kubelet = {.exits_after = 5s, .exit_code = 0};
    daemons_.restart_all(0s);
  }

  FleetSpec specs() {
    PoolSpec pool = model_spec(worker_pool, policy_);
    pool.container = container_;
    return {{pool, model_spec(block_pool, {.mode = PoolMode::blocks, .max = max_block_pods})}};
  }

  bool disturb_cluster() {
    if (healed_) return false;
    ModelPool& pool = world_.percent(85) ? workers() : cluster_.pool(block_pool);
    const auto live = pool.live();
    const std::string pod = live.empty() ? "" : any_of(live);
    const int kind = world_.below(16);
    if (kind == 0) pool.finish(pod, 0);
    if (kind == 1) pool.finish(pod, 1);
    if (kind == 2) pool.evict(pod);
    if (kind == 3) pool.delete_gracefully(pod);
    if (kind == 4) pool.vanish(pod);
    if (kind == 5) pool.quota = world_.percent(30) ? std::optional(world_.below(12)) : std::nullopt;
    if (kind == 6)
      workers().kubelet.exits_after = world_.percent(20) ? std::optional(1s) : std::nullopt;
    if (kind == 7) pool.kubelet.start_time = world_.up_to(world_.percent(80) ? 2s : 30s);
    if (kind == 8) pool.kubelet.stop_time = world_.up_to(30s);
    if (kind == 9) cluster_.faults.watch_lag = world_.percent(50) ? world_.up_to(8s) : 0s;
    if (kind == 10) workers().set_node_lost(pod, world_.percent(70));
    if (kind == 11) workers().nodes_take["spot"] = world_.below(max_workers);
    if (kind == 12) workers().variant_quota["spot"] = world_.below(2 * max_workers);
    if (kind >= 13) disturb_views();
    return true;
  }

  void disturb_views() {
    const int kind = world_.below(3);
    if (kind == 0) ++policy_.template_hash;
    for (VariantPolicy& variant : policy_.variants) variant.template_hash = policy_.template_hash;
    if (kind == 0 && world_.percent(30)) container_ += "+";  // The pool joins its feed anew.
    for (const Slot& daemon : daemons_.slots) {
      if (!daemon || daemon->process.frozen()) continue;
      if (kind == 0) daemon->instance.configure(specs());
      for (ModelFeed* feed : daemon->backend.feeds) {
        if (kind == 1) feed->stall(world_.up_to(world_.percent(80) ? 10s : 90s));
        if (kind == 2) feed->relist();
      }
    }
  }

  void heal() {
    healed_ = true;
    cluster_.faults = {};
    workers().kubelet = {};
    workers().nodes_take = workers().variant_quota = {};
    workers().quota = cluster_.pool(block_pool).quota = std::nullopt;
  }

  /// Under faults the referee cannot know whether a departure had to count. Now it can.
  void retire_one() {
    const auto running = workers().running();
    if (running.empty()) return;
    const ScaleRequest request{.retire = {running.front()}};
    send_scale(request, request.retire, [] {});
    world_.run_for(1min);
    referee_.require(referee_.target() == std::ssize(running) - 1, "a departure was not counted");
  }

  /// In calm, the true causes are known: one worker is on a lost node, and one is beyond a quota.
  void check_shortfall() {
    const auto running = workers().running();
    if (running.size() < 2) return;
    workers().quota = 0;
    workers().set_node_lost(running[0], true);
    workers().vanish(running[1]);
    world_.run_for(20s);
    std::vector<std::pair<Reason, int>> told;
    for (const Slot& daemon : daemons_.slots) {
      if (!daemon || daemon->instance.lack_of_authority()) continue;
      for (const Shortfall& part : daemon->instance.find(worker_pool)->status().shortfall) {
        told.emplace_back(part.reason, part.workers);
      }
    }
    const decltype(told) truth{{Reason::quota_exceeded, 1}, {Reason::not_ready, 1}};
    referee_.require(told == truth, "the shortfall does not give the true causes");
  }

  bool check_writers() {
    int writers = 0;
    for (const Slot& daemon : daemons_.slots)
      writers += daemon && !daemon->instance.lack_of_authority() ? 1 : 0;
    referee_.require(writers <= 1, "two replicas may write at once");
    return !healed_;
  }

  /// As a client does: tries any replica that thinks it leads, until it gets an answer.
  template <class Controller>
  void call(const std::string& pool, const std::function<void(Controller&, Done)>& attempt,
            const std::function<void()>& next) {
    ++open_calls_;
    const Done done = [=, this](bool answered) {
      world_.after(world_.up_to(answered ? 6s : 1s), [=, this] {
        --open_calls_;
        if (answered) return next();
        call<Controller>(pool, attempt, next);
      });
    };
    const Slot& daemon = daemons_.any();
    Controller* controller =
        daemon && !daemon->process.frozen() ? daemon->find<Controller>(pool) : nullptr;
    if (controller == nullptr) return done(false);
    attempt(*controller, done);
  }

  std::string words_for(const std::string& name) {
    const int form = world_.below(3);
    if (form == 0) return "tcp://" + ips_.at(name) + ":4121";
    return form == 1 ? name + "-0" : name;
  }

  void notice_workers() {
    for (const std::string& name : workers().running()) {
      if (ips_.emplace(name, workers().pods().at(name).ip).second) ever_seen_.push_back(name);
    }
  }

  void next_scale_call() {
    if (healed_) return;
    notice_workers();
    ScaleRequest request;
    std::vector<std::string> pods;
    const int kind = world_.below(10);
    if (kind < 2 || kind == 9) request.target = world_.below(max_workers + 4);
    if (kind == 2 || kind == 3) request.at_least = world_.below(max_workers + 4);
    for (int n = kind > 3 && !ever_seen_.empty() ? 1 + world_.below(3) : 0; n > 0; --n) {
      const auto running = workers().running();
      pods.push_back(any_of(running.empty() || world_.percent(50) ? ever_seen_ : running));
      request.retire.push_back(words_for(pods.back()));
    }
    send_scale(request, pods, [this] { next_scale_call(); });
  }

  void send_scale(const ScaleRequest& request, const std::vector<std::string>& pods,
                  const std::function<void()>& next) {
    referee_.on_scale_sent(pods);
    const auto attempt = [=, this](ReplicasController& pool, const Done& done) {
      pool.scale(request, [=, this, &pool](const auto& outcome) {
        if (outcome) referee_.on_scale_answered(request, pods, *outcome, pool.status().target);
        done(outcome.has_value());
      });
    };
    call<ReplicasController>(worker_pool, attempt, next);
  }

  /// A second caller, so that requests meet in one write. Its last list frees every worker.
  void next_busy_list() {
    notice_workers();
    const bool last = healed_;
    const int share = last || world_.percent(20) ? 0 : world_.below(101);
    ScaleRequest request{.busy = std::vector<std::string>()};
    std::set<std::string> pods;
    for (const std::string& name : workers().running()) {
      if (!world_.percent(share) || workers().pods().at(name).ip != ips_.at(name)) continue;
      pods.insert(name);
      request.busy->push_back(words_for(name));
    }
    referee_.on_busy_sent(pods);
    const auto attempt = [=, this](ReplicasController& pool, const Done& done) {
      pool.scale(request, [=, this](const auto& outcome) {
        if (outcome) referee_.on_busy_answered(pods);
        done(outcome.has_value());
      });
    };
    call<ReplicasController>(worker_pool, attempt, [this, last] {
      if (!last) next_busy_list();
    });
  }

  void next_drain_call() {
    if (healed_) return;
    const auto running = workers().running();
    DrainRequest request;
    for (int n = running.empty() ? 0 : world_.below(4); n > 0; --n)
      request.workers.push_back(any_of(running));
    const auto attempt = [=, this](ReplicasController& pool, const Done& done) {
      pool.drain(request, [=, this](const auto& effect) {
        if (effect) referee_.on_drain_answered(effect->draining);
        done(effect.has_value());
      });
    };
    call<ReplicasController>(worker_pool, attempt,
                             [this] { world_.after(20s, [this] { next_drain_call(); }); });
  }

  void next_block_call() {
    constexpr int block_count = 12;
    if (healed_) return;
    const std::string id = std::to_string(world_.below(block_count));
    const bool cancel = world_.percent(30);
    const auto attempt = [=, this](BlocksController& pool, const Done& done) {
      const auto reply = [=, this](const auto& block) {
        if (block) referee_.on_block_answered(id);
        done(block || block.error().kind == Refusal::Kind::not_found);
      };
      if (cancel) return pool.cancel_block(id, reply);
      pool.submit_block(id, "work " + id, {}, reply);
    };
    call<BlocksController>(block_pool, attempt,
                           [this] { world_.after(10s, [this] { next_block_call(); }); });
  }

  World world_;
  ModelCluster cluster_{world_};
  Referee referee_{cluster_};
  PoolPolicy& policy_ = referee_.policy;
  std::string container_;
  std::map<std::string, std::string> ips_;
  std::vector<std::string> ever_seen_;
  int open_calls_ = 0;
  bool healed_ = false;
  ModelDeployment daemons_{cluster_, [this] { return specs(); }};
};

}  // namespace

std::string simulate(std::uint64_t seed) { return Simulation(seed).run(); }

}  // namespace podpool::sim
