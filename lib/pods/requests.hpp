#pragma once

#include "base/json.hpp"
#include "input/quantity.hpp"
#include "pool/resources.hpp"

/// What Kubernetes' scheduler counts for a pod.
namespace podpool {

/// Those that a container can request.
inline constexpr auto requestable = std::to_array({Resource::cpu, Resource::memory, Resource::gpu});

/// Its name among a container's `requests`.
std::string_view key_of(Resource resource);
double amount_of(Resource resource, const Quantity& quantity);

/// Adds up the requests of a pod's containers. Its init containers come first, in their order.
class ContainerRequests {
 public:
  void add_init(const Resources& requests, std::string_view restart_policy) {
    while_starting_.raise_to(running_ + requests);
    if (restart_policy == "Always") add(requests);
  }
  void add(const Resources& requests) { running_ += requests; }

  [[nodiscard]] Resources most() const {
    Resources most = running_;
    most.raise_to(while_starting_);
    return most;
  }

 private:
  Resources running_;
  Resources while_starting_;
};

Resources requests_of(const Json& pod_template);

}  // namespace podpool
