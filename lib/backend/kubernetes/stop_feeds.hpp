#pragma once

#include <map>
#include <memory>
#include <string>

#include "kube/cluster.hpp"
#include "ports/stop_feed.hpp"

namespace podpool {

/// Watches the kubelets' `Killing` Events, once for each namespace.
class StopFeeds {
 public:
  explicit StopFeeds(kube::Cluster cluster) : cluster_(std::move(cluster)) {}

  std::unique_ptr<StopFeed> open(const std::string& namespace_name, bool with_past,
                                 const StopFeed::Listener& listener);

 private:
  class Watch;

  kube::Cluster cluster_;
  std::map<std::string, std::weak_ptr<Watch>> watches_;  // By namespace.
};

}  // namespace podpool
