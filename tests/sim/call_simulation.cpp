// The way of a scale call: from an impatient scheduler, through a Service and a standby, to the
// stored state.
#include <fmt/core.h>

#include "pool/intent_format.hpp"
#include "sim/model_exchange.hpp"
#include "sim/simulation.hpp"

namespace podpool::sim {
namespace {

constexpr const char* shared_pool = "pool";
constexpr std::chrono::seconds call_ttl = 60s;
constexpr Duration time_with_calls = 6min;

/// It keeps one connection for as long as it may, as the released Python client does.
struct Scheduler {
  std::optional<std::string> name;
  Duration patience{};
  std::weak_ptr<void> connection;  // To the daemon in `slot`.
  std::size_t slot = 0;
  int last_answered = 0;  // The number of that call.
  Instant holds_until;
};

class CallSimulation {
 public:
  explicit CallSimulation(std::uint64_t seed) : world_(seed) {}

  std::string run() {
    const auto rate = [this] { return world_.percent(30) ? world_.below(5) : 0; };
    cluster_.faults = {
        rate(), rate(), rate(), rate(), rate(), world_.up_to(50ms), world_.up_to(100ms)};
    pool_.quota = 0;  // The target only tells which call was stored.
    pool_.on_stored = [this] { check_store(); };
    schedulers_.resize(world_.percent(50) ? 1 : 2);
    // Behind a proxy that hides a close, only its number can stop an old call.
    hides_closes_ = schedulers_.size() > 1 && world_.percent(50);
    for (std::size_t i = 0; i < schedulers_.size(); ++i) {
      if (schedulers_.size() > 1) schedulers_[i].name = fmt::format("scheduler-{}", i);
      schedulers_[i].patience = 500ms + world_.up_to(3s);
      call(schedulers_[i]);
    }
    daemons_.restart_all(0s);
    world_.every(20s, [this] {
      if (!healed_) daemons_.disturb(2min);
      return !healed_;
    });
    world_.run_until([this] { return !violation_.empty(); }, time_with_calls);

    healed_ = true;
    cluster_.faults = {};
    const int before = answers_;
    require(world_.run_until([&] { return answers_ > before; }, 4min),
            "no call is answered any more");
    return violation_;
  }

 private:
  struct Sent {
    Scheduler* by;
    Instant at;
  };

  void require(bool holds, const char* rule) {
    if (!holds && violation_.empty()) violation_ = rule;
  }

  /// As a Service does: each new connection goes to the next replica.
  ModelDaemon* connect(Scheduler& scheduler) {
    if (scheduler.connection.expired())
      scheduler.slot = (scheduler.slot + 1) % daemons_.slots.size();
    ModelDaemon* daemon = daemons_.slots.at(scheduler.slot).get();
    if (daemon != nullptr) scheduler.connection = daemon->alive;
    return daemon;
  }

  void call(Scheduler& scheduler) {
    ModelDaemon* daemon = connect(scheduler);
    if (daemon == nullptr) return call_after(scheduler, 500ms);
    sent_.push_back({&scheduler, world_.now()});
    const auto number = static_cast<int>(sent_.size());
    const bool releases = scheduler.name && world_.percent(2);
    const auto call =
        std::make_shared<ModelCall>(ModelCall{shared_pool, {.target = number, .ttl = call_ttl}});
    if (scheduler.name) call->request.caller = {*scheduler.name, number, releases};
    if (releases) scheduler.holds_until = {};

    const auto open = std::make_shared<bool>(true);
    call->on_answer = [=, this, &scheduler](const ModelCall::Answer& answer) {
      if (!std::exchange(*open, false)) return;
      if (!answer.keep_alive) scheduler.connection.reset();
      if (answer.status == 200 && !answer.superseded) on_applied(scheduler, number, releases);
      // Now and then it is silent for longer than its hold lasts.
      const bool pauses = answer.status == 200 && (releases || world_.percent(2));
      call_after(scheduler, pauses ? world_.up_to(15s) : world_.up_to(1s));
    };
    world_.after(scheduler.patience, [=, this, &scheduler] {
      if (!std::exchange(*open, false)) return;
      if (!hides_closes_) call->demand = Routing::Demand::given_up;
      scheduler.connection.reset();
      call_after(scheduler, world_.up_to(500ms));
    });
    ModelExchange::start(daemons_, *daemon, call, [this](const ModelDaemon& standby) {
      const Instant renewed = cluster_.lease_written_at.at(standby.instance.other_leader()->url);
      require(world_.now() < renewed + Elector::default_lease,
              "a token went to a leader whose lease had run out");
    });
  }

  void call_after(Scheduler& scheduler, Duration pause) {
    world_.after(pause, [this, &scheduler] { call(scheduler); });
  }

  void on_applied(Scheduler& scheduler, int number, bool released) {
    ++answers_;
    scheduler.last_answered = number;
    if (!released)
      scheduler.holds_until = sent_.at(static_cast<std::size_t>(number - 1)).at + hold_patience;
  }

  void check_store() {
    const int target = decode_intent(pool_.state.text)->target;
    if (std::exchange(stored_target_, target) == target) return;
    require(target > 0, "the TTL ran out under a live scheduler");
    if (target == 0) return;
    const Sent& sent = sent_.at(static_cast<std::size_t>(target - 1));
    require(target >= sent.by->last_answered, "an old call was stored over an answered one");
    for (const Scheduler& other : schedulers_) {
      require(&other == sent.by || other.holds_until <= world_.now(),
              "a scheduler took a pool that another held");
    }
  }

  World world_;
  ModelCluster cluster_{world_};
  ModelPool& pool_ = cluster_.pool(shared_pool);
  std::vector<Scheduler> schedulers_;
  std::vector<Sent> sent_;  // Call number N, whose target is N, is at index N - 1.
  std::string violation_;
  int stored_target_ = 0;
  int answers_ = 0;
  bool hides_closes_ = false;
  bool healed_ = false;
  ModelDeployment daemons_{
      cluster_, [] { return FleetSpec{{model_spec(shared_pool, {.max = max_pool_size})}}; }};
};

}  // namespace

std::string simulate_calls(std::uint64_t seed) { return CallSimulation(seed).run(); }

}  // namespace podpool::sim
