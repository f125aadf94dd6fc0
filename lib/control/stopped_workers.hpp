#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/lifetime.hpp"
#include "control/pool_context.hpp"
#include "pods/pool_spec.hpp"

namespace podpool {

/// Turns a kubelet's own stopping of a worker into an eviction, by deleting the pod with all its
/// notice. Otherwise its drain hook would wait for a release that nobody knows to give.
class StoppedWorkers {
 public:
  /// All these must outlive it.
  StoppedWorkers(PoolContext& context, const PoolSpec& spec, PoolState& state, PodWriter& writer);

 private:
  struct Stopped {
    std::string uid;
    bool is_sent = false;  // Its delete.
  };

  void on_notice(const StopNotice& notice);
  void send_deletes();
  [[nodiscard]] const Worker* find_held_up(const std::string& name, const std::string& uid) const;

  PoolContext& context_;
  const PoolSpec& spec_;
  PoolState& state_;
  PodWriter& writer_;
  std::map<std::string, Stopped> stopped_;  // By name.
  std::unique_ptr<Alarm> alarm_;
  std::unique_ptr<StopFeed> feed_;
  Lifetime lifetime_;
};

}  // namespace podpool
