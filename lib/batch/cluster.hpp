#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "base/runtime.hpp"
#include "kube/client.hpp"

namespace podpool::batch {

/// What runs and jobs need to act on a cluster. It is cheap to copy.
struct Cluster {
  Executor executor;
  Runtime* runtime = nullptr;
  std::shared_ptr<kube::Client> client;
};

/// Tells the user of something that is not a result, such as why a pod is waiting.
using Notify = std::function<void(std::string_view)>;

}  // namespace podpool::batch
