#pragma once

#include <functional>

#include "demand/fetch.hpp"

namespace podpool {

/// Gets documents from servers other than the cluster's. It follows no redirect.
class Fetcher {
 public:
  virtual ~Fetcher() = default;

  virtual void get(const Fetch& fetch, std::function<void(Fetched)> done) = 0;
};

}  // namespace podpool
