#pragma once

#include <functional>
#include <string>

#include "base/time.hpp"

namespace podpool {

/// A kubelet has begun to stop a container. When it does so of its own accord, as in a node's
/// shutdown, the pod shows nothing until the container has ended.
struct StopNotice {
  std::string pod;
  std::string uid;
  std::string container;
  WallTime at;
};

/// Tells of those in one namespace, until it is destroyed. Some may be lost.
class StopFeed {
 public:
  using Listener = std::function<void(const StopNotice&)>;

  virtual ~StopFeed() = default;
};

}  // namespace podpool
