#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/runtime.hpp"
#include "pods/pool_spec.hpp"
#include "ports/pod_feed.hpp"

namespace podpool {

using OpenFeed = std::function<std::unique_ptr<PodFeed>(PodQuery, PodListener&)>;

/// Serves all the pools of a namespace that have the default selector from one list and watch.
/// A listener cannot tell that from a feed of its own, which a custom selector still gets.
class SharedFeeds {
 public:
  SharedFeeds(Runtime& runtime, OpenFeed open);
  ~SharedFeeds();

  std::unique_ptr<PodFeed> open(const PoolSpec& spec, PodListener& listener);

 private:
  class Router;

  Runtime& runtime_;
  OpenFeed open_;
  std::map<std::string, std::shared_ptr<Router>> routers_;  // By namespace.
};

}  // namespace podpool
