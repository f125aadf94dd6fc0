#pragma once

#include <memory>
#include <string>
#include <vector>

#include "control/replica.hpp"
#include "sim/model_cluster.hpp"

namespace podpool::sim {

class ModelPoolBackend;

/// One daemon's connection to the model cluster, with all the faults of a network.
class ModelBackend final : public Backend, public LeaseStore {
 public:
  ModelBackend(ModelCluster& cluster, Process& process) : cluster_(cluster), process_(process) {}

  std::unique_ptr<PoolBackend> open(const PoolSpec& spec) override;
  void read(std::function<void(Result<Lease, Trouble>)> done) override;
  void write(const Lease& lease, OnWritten done) override;

  /// Events are held back for this long, as by a watch that is silent or cut and then resumed.
  void stall_watches(Duration span);
  /// Events are lost, and a list must follow.
  void expire_watches();

  /// Only this daemon is cut off.
  Instant partitioned_until;

 private:
  friend class ModelPoolBackend;

  struct Request {
    std::weak_ptr<void> owner;
    Permit permit;
    std::function<ModelCluster::OnLanded()> on_sent;
    std::function<WriteResult()> execute;  // At the server; it may outlive the daemon.
    OnWritten done;
  };
  void send(Request request);
  void transmit(const Request& request);

  ModelCluster& cluster_;
  Process& process_;
  std::vector<ModelPoolBackend*> pools_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

/// A whole daemon but for its sockets. Destroying it is `kill -9`.
struct ModelDaemon {
  ModelDaemon(ModelCluster& cluster, std::vector<PoolSpec> specs)
      : process(cluster.world),
        backend(cluster, process),
        replica(process, backend, metrics, std::move(specs)) {}

  void compete(const std::string& identity) { replica.compete(backend, identity, {identity}); }

  Process process;
  Metrics metrics;
  ModelBackend backend;
  Replica replica;
};

PoolSpec model_spec(std::string name, PoolPolicy policy);

}  // namespace podpool::sim
