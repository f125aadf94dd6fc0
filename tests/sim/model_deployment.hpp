#pragma once

#include <array>
#include <functional>
#include <memory>

#include "sim/model_backend.hpp"

namespace podpool::sim {

/// A Deployment of two daemons, and what can befall them.
class ModelDeployment {
 public:
  using Slot = std::unique_ptr<ModelDaemon>;  // Null while it is down.

  ModelDeployment(ModelCluster& cluster, std::function<FleetSpec()> specs)
      : cluster_(cluster), world_(cluster.world), specs_(std::move(specs)) {}

  void restart(Slot& daemon, Duration downtime);
  void restart_all(Duration downtime);
  /// A kill, a freeze, a clean stop, an outage, or a partition of at most this long.
  void disturb(Duration longest_partition);

  Slot& any() { return slots.at(static_cast<std::size_t>(world_.below(2))); }

  std::array<Slot, 2> slots;

 private:
  void stop(Slot& daemon);

  ModelCluster& cluster_;
  World& world_;
  std::function<FleetSpec()> specs_;
  int started_ = 0;
};

}  // namespace podpool::sim
