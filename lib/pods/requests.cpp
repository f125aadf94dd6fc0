#include "pods/requests.hpp"

#include <nlohmann/json.hpp>

#include "pods/worker.hpp"

namespace podpool {
namespace {

/// Those of a mapping like a container's `requests`. Where it has none, `otherwise` stands.
Resources amounts_in(const Json& mapping, Resources otherwise = {}) {
  for (const Resource resource : requestable) {
    const auto given = mapping.find(key_of(resource));
    if (given == mapping.end()) continue;
    const auto quantity =
        Quantity::parse(given->is_string() ? given->get<std::string>() : given->dump());
    if (quantity) otherwise[resource] = amount_of(resource, *quantity);
  }
  return otherwise;
}

/// A limit with no request is the request too.
Resources requests_in(const Json& holder, const Resources& otherwise = {}) {
  return amounts_in(value_at(holder, "/resources/requests"),
                    amounts_in(value_at(holder, "/resources/limits"), otherwise));
}

}  // namespace

std::string_view key_of(Resource resource) {
  return resource == Resource::gpu ? gpu_resource : name_of(resource);
}

double amount_of(Resource resource, const Quantity& quantity) {
  return static_cast<double>(resource == Resource::cpu ? quantity.milli : quantity.units());
}

Resources requests_of(const Json& pod_template) {
  const Json& spec = value_at(pod_template, "/spec");
  ContainerRequests containers;
  for (const Json& container : value_at(spec, "/initContainers")) {
    containers.add_init(requests_in(container), text_at(container, "/restartPolicy"));
  }
  for (const Json& container : value_at(spec, "/containers"))
    containers.add(requests_in(container));
  return requests_in(spec, containers.most()) +
         amounts_in(value_at(spec, "/overhead"), {1, 0, 0, 0});
}

}  // namespace podpool
