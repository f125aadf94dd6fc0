#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "backend/shared_feeds.hpp"
#include "control/blocks_controller.hpp"
#include "control/instance.hpp"
#include "control/replicas_controller.hpp"
#include "sim/model_feed.hpp"

namespace podpool::sim {

/// What a daemon has been told of one pool, by which the referee judges its writes.
struct Told {
  std::string state;
  std::set<std::string> live;  // These two hold uids.
  std::set<std::string> deleted;
};

/// The ports, on the model cluster.
class ModelBackend final : public Backend, public LeaseStore {
 public:
  ModelBackend(ModelCluster& cluster, Process& process);

  std::unique_ptr<PodFeed> open_feed(const PoolSpec& spec, PodListener& listener) override;
  std::unique_ptr<PodReader> open_reader(const PoolSpec& spec) override;
  std::unique_ptr<PodWriter> open_writer(const PoolSpec& spec) override;
  std::unique_ptr<StateStore> open_store(const PoolSpec& spec) override;
  std::unique_ptr<CredentialStore> open_credentials(const PoolSpec& scheduler) override;
  std::unique_ptr<EventSink> open_events(const PoolSpec& spec) override;
  std::unique_ptr<Fetcher> open_fetcher() override;
  std::unique_ptr<PoolRegistry> open_registry() override;
  std::unique_ptr<RecordStore> open_record(const RecordName& name) override;

  void read(std::function<void(Result<Lease, Trouble>)> done) override;
  void write(const Lease& lease, OnWritten done) override;

  ModelNetwork network;
  ModelFeed::Registry feeds;

 private:
  SharedFeeds shared_feeds_;
  std::map<std::string, Told> told_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

/// A whole daemon but for its sockets. Destroying it is `kill -9`.
struct ModelDaemon {
  ModelDaemon(ModelCluster& cluster, FleetSpec spec)
      : process(cluster.world),
        backend(cluster, process),
        instance(process, backend, metrics, std::move(spec)) {}

  void compete(const std::string& identity) {
    url = identity;
    instance.compete(backend, identity, {identity}, Elector::default_lease);
  }

  /// Null unless this daemon runs the pool.
  template <class Controller>
  Controller* find(std::string_view pool) {
    return dynamic_cast<Controller*>(instance.find(pool));
  }

  std::string url;
  std::shared_ptr<bool> alive = std::make_shared<bool>();
  Process process;
  Metrics metrics;
  ModelBackend backend;
  Instance instance;
};

PoolSpec model_spec(std::string name, PoolPolicy policy);
/// From the text of a configuration, which must be valid.
FleetSpec model_fleet(std::string_view yaml);

}  // namespace podpool::sim
