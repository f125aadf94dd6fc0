#include <fmt/core.h>

#include "pool/intent_format.hpp"
#include "sim/model_deployment.hpp"
#include "sim/simulation.hpp"

namespace podpool::sim {
namespace {

constexpr int pod_budget = 12;
constexpr int cpu_budget = 20;
constexpr int pods_per_user = 9;
constexpr int pools_each = 2;
constexpr auto users = std::to_array<const char*>({"u1", "u2", "u3"});

const FleetSpec& group_spec() {
  static const FleetSpec spec = model_fleet(fmt::format(R"(
    budget: {{pods: {}, cpu: {}, perUser: {{pods: {}}}}}
    profiles:
      work:
        max: 10
        expireAfter: 30m
        parameters: {{cpu: {{type: integer}}}}
        worker: {{image: work, cpu: "{{{{cpu}}}}"}})",
                                                        pod_budget, cpu_budget, pods_per_user));
  return spec;
}

/// What a pool's user has been told of it.
struct Tenant {
  enum class Stage : std::uint8_t { absent, made, ending };

  std::string user;
  int cpu = 1;
  int sidecar_cpu = 0;  // The part of that which admission adds.
  Stage stage = Stage::absent;
  // A create of its record landed after the pool had been made anew and deleted. It must expire.
  bool came_back = false;
  bool has_record = false;
  int target = 0;
  std::set<std::string> busy;               // By the last list that was answered, and any since.
  std::multiset<std::string> on_their_way;  // Creates.
  std::map<std::string, int> times_created;
};

class GroupSimulation {
 public:
  explicit GroupSimulation(std::uint64_t seed) : world_(seed) {}

  std::string run() {
    set_scene();
    world_.every(20s, [this] {
      if (!healed_) daemons_.disturb(30s);
      return !healed_;
    });
    world_.run_until([this] { return !violation_.empty(); }, 3min);
    healed_ = true;
    cluster_.faults = {};
    world_.run_for(7min);
    check_settled();

    const int writes = pod_writes();
    daemons_.restart_all(1s);
    world_.run_for(1min);
    require(pod_writes() == writes, "a restart moved a pod");

    for (auto& entry : tenants_) entry.second.stage = Tenant::Stage::ending;
    world_.run_for(32min);
    for (const auto& [name, pool] : cluster_.pools) {
      require(pool.pods().empty() && pool.state.version.empty(), "a pool did not expire");
    }
    return violation_;
  }

 private:
  using Done = std::function<void(bool answered)>;
  using Attempt = std::function<void(Fleet&, const Done&)>;

  void require(bool holds, const char* rule) {
    if (!holds && violation_.empty()) violation_ = rule;
  }

  void set_scene() {
    const auto rate = [this] { return world_.percent(50) ? world_.below(10) : 0; };
    cluster_.faults = {
        rate(),          rate(), rate(), rate(), rate(), world_.up_to(200ms), world_.up_to(400ms),
        world_.up_to(2s)};
    for (const char* user : users) {
      for (int i = 0; i < pools_each; ++i) {
        const std::string name = fmt::format("{}-{}", user, i);
        tenants_[name] = {.user = user, .cpu = 1 + world_.below(3)};
        tenants_[name].sidecar_cpu = world_.below(tenants_[name].cpu);
        cluster_.pool(name).kubelet.stop_time = world_.up_to(15s);
        cluster_.pool(name).added_by_admission[Resource::cpu] = 1000 * tenants_[name].sidecar_cpu;
        cluster_.pool(name).on_stored = [this, name] { check_record(name); };
        next_call(name);
      }
    }
    cluster_.on_create_sent = [this](const SentWrite& write) { return on_create_sent(write); };
    cluster_.on_delete_sent = [this](const SentWrite& write) -> ModelCluster::OnLanded {
      const Tenant& tenant = tenants_.at(write.pool);
      const bool is_spared = tenant.stage == Tenant::Stage::made && tenant.busy.contains(write.pod);
      return [=, this](bool applied, bool /*answered*/) {
        require(!applied || !is_spared, "a busy worker was deleted");
      };
    };
    daemons_.restart_all(0s);
  }

  /// A pod that a repeated create made a second time is excused, as no client can prevent it.
  int pods_of(const std::string& name) {
    Tenant& tenant = tenants_.at(name);
    std::set<std::string> pods;
    for (const std::string& pod : tenant.on_their_way) {
      if (tenant.times_created[pod] == 0) pods.insert(pod);
    }
    for (const auto& [pod, record] : cluster_.pool(name).pods()) {
      if (!record.finished() && tenant.times_created[pod] <= 1) pods.insert(pod);
    }
    return static_cast<int>(pods.size());
  }

  struct Use {
    int pods = 0;
    int cpu = 0;
    std::map<std::string, int> pods_by_user;
  };

  Use use() {
    Use sum;
    for (const auto& [name, tenant] : tenants_) {
      const int pods = pods_of(name);
      sum.pods += pods;
      sum.cpu += pods * tenant.cpu;
      sum.pods_by_user[tenant.user] += pods;
    }
    return sum;
  }

  ModelCluster::OnLanded on_create_sent(const SentWrite& write) {
    Tenant& tenant = tenants_.at(write.pool);
    tenant.on_their_way.insert(write.pod);
    Use now = use();
    require(now.pods <= pod_budget && now.cpu <= cpu_budget, "a create went beyond the budget");
    require(now.pods_by_user[tenant.user] <= pods_per_user, "a create went beyond a user's limit");
    return [&tenant, pod = write.pod](bool applied, bool /*answered*/) {
      tenant.on_their_way.erase(tenant.on_their_way.find(pod));
      if (applied) ++tenant.times_created[pod];
    };
  }

  void check_record(const std::string& name) {
    const ModelPool& pool = cluster_.pool(name);
    const bool is_gone = pool.state.version.empty();
    require(!is_gone || pods_of(name) == 0, "a record went before its pods");
    Tenant& tenant = tenants_.at(name);
    const bool had_record = std::exchange(tenant.has_record, !is_gone);
    if (!had_record || is_gone) tenant.came_back = !is_gone && tenant.stage != Tenant::Stage::made;
    if (tenant.stage != Tenant::Stage::made) return;
    require(!is_gone && !decode_intent(pool.state.text)->deleting, "a pool in use was ended");
    require(!pool.secrets.empty(), "a pool that was answered has no secrets");
  }

  void check_settled() {
    // By now a pod that was made twice is a worker like any other, and takes its room.
    for (auto& entry : tenants_) entry.second.times_created.clear();
    Use now = use();
    for (const auto& [name, tenant] : tenants_) {
      const ModelPool& pool = cluster_.pool(name);
      if (tenant.stage != Tenant::Stage::made) {
        const bool is_clean = pool.state.version.empty() || tenant.came_back;
        require(pool.pods().empty() && is_clean, "a deleted pool left something");
        continue;
      }
      require(pods_of(name) <= tenant.target, "a pool has more than its target");
      if (pods_of(name) == tenant.target || now.pods_by_user[tenant.user] == pods_per_user)
        continue;
      require(now.pods == pod_budget || now.cpu + tenant.cpu > cpu_budget, "capacity is idle");
    }
  }

  int pod_writes() {
    int writes = 0;
    for (const auto& entry : cluster_.pools) {
      writes += entry.second.creates_received + entry.second.deletes_received;
    }
    return writes;
  }

  /// As a client does: tries any replica that thinks it leads, until it gets an answer.
  void call(const Attempt& attempt, const std::function<void()>& next) {
    const Done done = [=, this](bool answered) {
      world_.after(world_.up_to(answered ? 15s : 1s), [=, this] {
        if (answered) return next();
        call(attempt, next);
      });
    };
    const auto& daemon = daemons_.any();
    Fleet* fleet = daemon && !daemon->process.frozen() ? daemon->instance.fleet() : nullptr;
    if (fleet == nullptr || fleet->doubt() || daemon->instance.lack_of_authority())
      return done(false);
    attempt(*fleet, done);
  }

  void next_call(const std::string& name) {
    Tenant& tenant = tenants_.at(name);
    const auto again = [this, name] { next_call(name); };
    if (tenant.stage == Tenant::Stage::absent) {
      if (!healed_) call(making(name), again);
    } else if (healed_) {
      call(scaling(name, tenant.target, 0), [] {});
    } else if (world_.percent(15)) {
      tenant.stage = Tenant::Stage::ending;
      call(ending(name), again);
    } else {
      call(scaling(name, world_.below(11), world_.below(101)), again);
    }
  }

  Attempt making(const std::string& name) {
    return [this, name](Fleet& fleet, const Done& done) {
      Tenant& tenant = tenants_.at(name);
      Order order{"work",
                  tenant.user,
                  {{"cpu", std::to_string(tenant.cpu - tenant.sidecar_cpu)}},
                  {"key"},
                  "digest"};
      fleet.make_pool(name, order, Secrets{{{"key", "text"}}}, [&tenant, done](const auto& claim) {
        if (claim) tenant.stage = Tenant::Stage::made;
        if (claim) tenant.came_back = false;
        tenant.target = 0;
        done(claim.has_value());
      });
    };
  }

  Attempt ending(const std::string& name) {
    return [this, name](Fleet& fleet, const Done& done) {
      const auto reply = [&tenant = tenants_.at(name),
                          done](const std::optional<Refusal>& refusal) {
        if (!refusal) tenant.stage = Tenant::Stage::absent;
        done(!refusal);
      };
      if (fleet.find(name) != nullptr) return fleet.user_pool(name)->end(EndReason::deleted, reply);
      reply(std::nullopt);
    };
  }

  Attempt scaling(const std::string& name, int target, int busy_percent) {
    Tenant& tenant = tenants_.at(name);
    std::set<std::string> busy;
    for (const std::string& pod : cluster_.pool(name).running()) {
      if (world_.percent(busy_percent)) busy.insert(pod);
    }
    std::erase_if(tenant.busy, [&](const std::string& pod) { return !busy.contains(pod); });
    const ScaleRequest request{.target = target, .busy = std::vector(busy.begin(), busy.end())};
    return [=, this, &tenant](Fleet& fleet, const Done& done) {
      auto* pool = dynamic_cast<ReplicasController*>(fleet.find(name));
      require(pool != nullptr, "a pool that was answered is not found");
      if (pool == nullptr) return;
      fleet.user_pool(name)->renew();
      pool->scale(request, [=, &tenant](const auto& outcome) {
        if (outcome) tenant.target = target;
        if (outcome) tenant.busy = busy;
        done(outcome.has_value());
      });
    };
  }

  World world_;
  ModelCluster cluster_{world_};
  std::map<std::string, Tenant> tenants_;
  std::string violation_;
  bool healed_ = false;
  ModelDeployment daemons_{cluster_, group_spec};
};

}  // namespace

std::string simulate_group(std::uint64_t seed) { return GroupSimulation(seed).run(); }

}  // namespace podpool::sim
