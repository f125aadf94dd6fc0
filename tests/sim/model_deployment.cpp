#include "sim/model_deployment.hpp"

#include <fmt/core.h>

namespace podpool::sim {

void ModelDeployment::restart_all(Duration downtime) {
  for (Slot& daemon : slots) restart(daemon, downtime);
}

void ModelDeployment::disturb(Duration longest_partition) {
  Slot& daemon = any();
  if (!daemon || daemon->process.frozen()) return;
  const int kind = world_.below(5);
  if (kind == 0) restart(daemon, world_.up_to(10s));
  if (kind == 1) daemon->process.freeze_for(world_.up_to(40s));
  if (kind == 2)
    daemon->backend.network.partitioned_until = world_.now() + world_.up_to(longest_partition);
  if (kind == 3) stop(daemon);
  if (kind == 4) cluster_.faults.outage_until = world_.now() + world_.up_to(30s);
}

void ModelDeployment::restart(Slot& daemon, Duration downtime) {
  daemon.reset();
  world_.after(downtime, [this, &daemon] {
    if (daemon) return;
    daemon = std::make_unique<ModelDaemon>(cluster_, specs_());
    daemon->compete(fmt::format("replica-{}", ++started_));
  });
}

/// As the daemon does on SIGTERM.
void ModelDeployment::stop(Slot& daemon) {
  daemon->instance.stop_writing();
  const auto same = [&daemon, number = started_, this] { return daemon && started_ == number; };
  world_.after(world_.up_to(3s), [&daemon, same] {
    if (same() && daemon->instance.stopping()) daemon->instance.resign();
  });
  world_.after(4s, [this, &daemon] { restart(daemon, 1s); });
}

}  // namespace podpool::sim
