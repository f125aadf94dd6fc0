#include "sim/model_backend.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "config/config.hpp"

namespace podpool::sim {
namespace {

/// Notes what a listener hears.
class Eavesdropper final : public PodFeed, public PodListener {
 public:
  Eavesdropper(Told& told, PodListener& listener) : told_(told), listener_(listener) {}

  void on_list_started() override {
    listed_.clear();
    listener_.on_list_started();
  }

  void on_list_page(std::vector<Pod> pods) override {
    for (const Pod& pod : pods) {
      note(pod);
      listed_.insert(pod.uid);
    }
    listener_.on_list_page(std::move(pods));
  }

  void on_list_finished() override {
    std::erase_if(told_.live, [&](const auto& uid) { return !listed_.contains(uid); });
    listener_.on_list_finished();
  }

  void on_pod_changed(Pod pod) override {
    note(pod);
    listener_.on_pod_changed(std::move(pod));
  }

  void on_pod_gone(Pod pod) override {
    told_.live.erase(pod.uid);
    listener_.on_pod_gone(std::move(pod));
  }

  void on_watch_opened() override { listener_.on_watch_opened(); }
  void on_watch_failed(const Trouble& trouble) override { listener_.on_watch_failed(trouble); }

  std::unique_ptr<PodFeed> feed;

 private:
  void note(const Pod& pod) {
    if (pod.live() && !pod.owned) {
      told_.live.insert(pod.uid);
    } else {
      told_.live.erase(pod.uid);
    }
  }

  Told& told_;
  PodListener& listener_;
  std::set<std::string> listed_;
};

class ModelFetcher final : public Fetcher {
 public:
  explicit ModelFetcher(ModelNetwork& network) : network_(network) {}

  void get(const Fetch& fetch, std::function<void(Fetched)> done) override {
    const Fetched answer = network_.cluster.serve(fetch);
    const bool is_slow = !answer && answer.error().kind == DemandFailure::Kind::timed_out;
    network_.process.after(is_slow ? fetch.timeout : 5ms, alive_, [=] { done(answer); });
  }

 private:
  ModelNetwork& network_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

class ModelPorts final : public PodReader, public PodWriter, public StateStore, public EventSink {
 public:
  ModelPorts(ModelNetwork& network, Told& told, const PoolSpec& spec)
      : network_(network), pool_(network.cluster.pool(spec.name)), told_(told), spec_(spec) {
    pool_.namespace_name = spec.namespace_name;
  }

  void create(Creation creation, Permit permit, OnWritten done) override {
    const PoolPolicy& policy = spec_.policy;
    Pod pod{.name = creation.name, .template_hash = policy.hash_of(creation.variant)};
    if (creation.variant < policy.variants.size())
      pod.variant = policy.variants[creation.variant].name;
    pod.requests = spec_.requests_of(creation.variant);
    if (!creation.made_for.empty()) pod.made_for = stable_hash(creation.made_for);
    if (policy.drain_timeout) pod.grace_seconds = 30;
    network_.send_in_turn(
        spec_.name,
        {alive_, std::move(permit),
         witness(network_.cluster.on_create_sent, creation.name, creation.block_command),
         [&pool = pool_, pod] { return pool.create(pod); }, std::move(done)});
  }

  void run(const Pod& pod, const std::vector<std::string>& /*command*/, Duration timeout,
           std::function<void(Result<int>)> done) override {
    const Result<int> exit_code = pool_.run_in(pod.name);
    network_.process.after(exit_code ? 50ms : timeout, alive_, [=] { done(exit_code); });
  }

  void dry_run(Creation creation, std::function<void(Result<Resources, Trouble>)> done) override {
    network_.read<Resources>(
        alive_,
        [&pool = pool_, requests = spec_.requests_of(creation.variant)] {
          return requests + pool.added_by_admission;
        },
        std::move(done));
  }

  void remove(Deletion deletion, Permit permit, OnWritten done) override {
    const auto tell = witness(network_.cluster.on_delete_sent, deletion.name, std::nullopt);
    const auto on_sent = [this, tell, uid = deletion.uid] {
      auto on_landed = tell();
      told_.deleted.insert(uid);
      return on_landed;
    };
    network_.send_in_turn(spec_.name, {alive_, std::move(permit), tell ? on_sent : tell,
                                       [&pool = pool_, deletion] { return pool.remove(deletion); },
                                       [this, uid = deletion.uid, done](const WriteResult& result) {
                                         if (result.outcome != WriteOutcome::done)
                                           told_.deleted.erase(uid);
                                         done(result);
                                       }});
  }

  void release(const Pod& pod, Permit permit, OnWritten done) override {
    const std::string& name = pod.name;
    network_.send_in_turn(
        spec_.name,
        {alive_, std::move(permit), witness(network_.cluster.on_release_sent, name, std::nullopt),
         [&pool = pool_, name] { return pool.release(name); }, std::move(done)});
  }

  void look_up(const std::string& name, std::function<void(Lookup)> done) override {
    network_.read<Lookup>(
        alive_,
        [&pool = pool_, name] {
          return pool.pods().contains(name) ? Lookup::present : Lookup::absent;
        },
        [done](const auto& found) { done(found ? *found : Lookup::no_answer); });
  }

  void find_cause(const Pod& /*pod*/, std::function<void(std::optional<Trouble>)> done) override {
    ++pool_.event_reads;
    network_.process.after(0s, alive_, [this, done] { done(pool_.cause_in_events); });
  }

  void read_log(const Pod& /*pod*/, const LogQuery& /*query*/,
                std::function<void(Log)> done) override {
    network_.process.after(0s, alive_,
                           [done] { done(Trouble{.message = "the model has no logs"}); });
  }

  [[nodiscard]] std::string location() const override { return "the model's store"; }

  void load(std::function<void(Loaded)> done) override {
    network_.read<StoredState>(
        alive_, [&pool = pool_] { return pool.state; },
        [this, done](const auto& found) {
          if (!found) return done(found.error());
          if (found->version.empty()) return done(std::optional<StoredState>());
          told_.state = found->text;
          done(std::optional(*found));
        });
  }

  void store(StoredState state, Permit permit, OnWritten done) override {
    network_.send({alive_,
                   std::move(permit),
                   {},
                   [&pool = pool_, state] { return pool.store(state); },
                   [this, text = state.text, done](const WriteResult& result) {
                     if (result.outcome == WriteOutcome::done) told_.state = text;
                     done(result);
                   }});
  }

  void store_secrets(const Secrets& secrets, Permit permit, OnWritten done) override {
    const auto execute = [&pool = pool_, secrets] {
      if (pool.refuses_secrets)
        return WriteResult{.outcome = WriteOutcome::refused, .trouble = *pool.refuses_secrets};
      if (!pool.state.version.empty()) pool.secrets = secrets;
      return WriteResult();
    };
    network_.send({alive_, std::move(permit), {}, execute, std::move(done)});
  }

  void erase_secrets(Permit permit, OnWritten done) override {
    const auto execute = [&pool = pool_] {
      if (pool.refuses_secrets)
        return WriteResult{.outcome = WriteOutcome::refused, .trouble = *pool.refuses_secrets};
      return WriteResult();
    };
    network_.send({alive_, std::move(permit), {}, execute, std::move(done)});
  }

  void erase(const std::string& version, Permit permit, OnWritten done) override {
    const auto execute = [&pool = pool_, version] { return pool.erase(version); };
    network_.send({alive_, std::move(permit), {}, execute, std::move(done)});
  }

  void announce(std::string_view reason, const std::string& /*message*/) override {
    pool_.announcements.emplace_back(reason);
  }

 private:
  std::function<ModelCluster::OnLanded()> witness(
      const std::function<ModelCluster::OnLanded(const SentWrite&)>& hook, const std::string& pod,
      const std::optional<std::string>& command) {
    if (!hook) return {};
    return [this, &hook, pod, command] {
      const auto stays = [&](const std::string& uid) { return !told_.deleted.contains(uid); };
      const auto live = static_cast<int>(std::ranges::count_if(told_.live, stays));
      return hook(
          {spec_.name, pod, told_.state, command, live, network_.cluster.world.wall_time()});
    };
  }

  ModelNetwork& network_;
  ModelPool& pool_;
  Told& told_;
  const PoolSpec& spec_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

class ModelCredentials final : public CredentialStore {
 public:
  ModelCredentials(ModelNetwork& network, const PoolSpec& spec)
      : network_(network), pool_(network.cluster.pool(spec.name)) {}

  void prepare(Permit permit, OnWritten done) override {
    const auto execute = [&pool = pool_, drawn = std::to_string(network_.process.random())] {
      if (pool.refuses_secrets)
        return WriteResult{.outcome = WriteOutcome::refused, .trouble = *pool.refuses_secrets};
      if (pool.key_digest.empty()) pool.key_digest = drawn;
      return WriteResult{.id = pool.key_digest};
    };
    network_.send({alive_, std::move(permit), {}, execute, std::move(done)});
  }

  void load(std::function<void(Loaded)> done) override {
    network_.process.after(0s, alive_,
                           [done] { done(Trouble{.message = "the model has no certificates"}); });
  }

  void erase(Permit permit, OnWritten done) override {
    const auto execute = [&pool = pool_] {
      pool.key_digest.clear();
      return WriteResult();
    };
    network_.send({alive_, std::move(permit), {}, execute, std::move(done)});
  }

 private:
  ModelNetwork& network_;
  ModelPool& pool_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

class ModelRegistry final : public PoolRegistry {
 public:
  explicit ModelRegistry(ModelNetwork& network) : network_(network) {}

  void list(const std::string& namespace_name, const std::string& /*installation*/,
            OnState on_state, std::function<void(std::optional<Trouble>)> done) override {
    using States = std::map<std::string, std::string>;
    const auto look = [&cluster = network_.cluster, namespace_name] {
      States states;
      for (const auto& [name, pool] : cluster.pools) {
        if (!pool.state.version.empty() && pool.namespace_name == namespace_name)
          states[name] = pool.state.text;
      }
      return states;
    };
    const bool is_refused = network_.cluster.unlistable.contains(namespace_name);
    network_.read<States>(alive_, look, [=](const auto& states) {
      if (is_refused) return done(Trouble{Reason::forbidden, "configmaps is forbidden"});
      if (!states) return done(states.error());
      for (const auto& [name, text] : *states) on_state(name, text);
      done(std::nullopt);
    });
  }

 private:
  ModelNetwork& network_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace

ModelBackend::ModelBackend(ModelCluster& cluster, Process& process)
    : network(cluster, process),
      shared_feeds_(process, [this](const PodQuery& query, PodListener& listener) {
        return std::make_unique<ModelFeed>(network, feeds, query, listener);
      }) {}

std::unique_ptr<PodFeed> ModelBackend::open_feed(const PoolSpec& spec, PodListener& listener) {
  if (!network.cluster.on_delete_sent) return shared_feeds_.open(spec, listener);
  auto eavesdropper = std::make_unique<Eavesdropper>(told_[spec.name], listener);
  eavesdropper->feed = shared_feeds_.open(spec, *eavesdropper);
  return eavesdropper;
}

std::unique_ptr<PodReader> ModelBackend::open_reader(const PoolSpec& spec) {
  return std::make_unique<ModelPorts>(network, told_[spec.name], spec);
}

std::unique_ptr<PodWriter> ModelBackend::open_writer(const PoolSpec& spec) {
  return std::make_unique<ModelPorts>(network, told_[spec.name] = {}, spec);
}

std::unique_ptr<StateStore> ModelBackend::open_store(const PoolSpec& spec) {
  return std::make_unique<ModelPorts>(network, told_[spec.name], spec);
}

std::unique_ptr<CredentialStore> ModelBackend::open_credentials(const PoolSpec& scheduler) {
  return std::make_unique<ModelCredentials>(network, scheduler);
}

std::unique_ptr<EventSink> ModelBackend::open_events(const PoolSpec& spec) {
  return std::make_unique<ModelPorts>(network, told_[spec.name], spec);
}

std::unique_ptr<Fetcher> ModelBackend::open_fetcher() {
  return std::make_unique<ModelFetcher>(network);
}

std::unique_ptr<PoolRegistry> ModelBackend::open_registry() {
  return std::make_unique<ModelRegistry>(network);
}

void ModelBackend::read(std::function<void(Result<Lease, Trouble>)> done) {
  network.read<Lease>(
      alive_, [&cluster = network.cluster] { return cluster.lease; }, std::move(done));
}

void ModelBackend::write(const Lease& lease, OnWritten done) {
  network.send(
      {.owner = alive_,
       .execute = [&cluster = network.cluster, lease] { return cluster.write_lease(lease); },
       .done = std::move(done)});
}

PoolSpec model_spec(std::string name, PoolPolicy policy) {
  if (policy.template_hash == 0) policy.template_hash = 1;
  return {.name = name,
          .selector = default_selector(name),
          .policy = policy,
          .name_prefix = std::move(name += "-")};
}

FleetSpec model_fleet(std::string_view yaml) {
  const Document document = Document::parse(yaml, "model");
  return read_config(document.root(), {});
}

}  // namespace podpool::sim
