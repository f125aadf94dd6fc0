#include "pods/placeholder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "input/names.hpp"
#include "pods/drain_hook.hpp"
#include "pods/pod_builder.hpp"
#include "pods/worker.hpp"

namespace podpool {
namespace {

Json only_keys(const Json& object, std::initializer_list<const char*> keys) {
  Json kept = Json::object();
  for (const char* key : keys) {
    if (object.contains(key)) kept[key] = object[key];
  }
  return kept;
}

Json idle_container(const Json& container, bool stays) {
  Json idle = only_keys(container, {"name", "image", "imagePullPolicy", "resources",
                                    "securityContext", "restartPolicy"});
  idle["resources"] = only_keys(value_at(container, "/resources"), {"requests", "limits"});
  idle["command"] = Json::array({"sleep", stays ? "2147483647" : "0"});
  return idle;
}

/// It takes only what decides a pod's node and images, so nothing of a user's can come along.
Json placeholder_template(const Json& worker, const std::string& name) {
  const Json& given = worker.at("spec");
  Json spec = only_keys(
      given, {"nodeSelector", "nodeName", "tolerations", "os", "runtimeClassName", "schedulerName",
              "priorityClassName", "imagePullSecrets", "securityContext", "resources"});
  // A rule about other pods would keep the workers off its node, or wait for one of them.
  if (const Json& nodes = value_at(given, "/affinity/nodeAffinity"); !nodes.is_null())
    spec["affinity"]["nodeAffinity"] = nodes;
  for (const Json& each : given.at("containers"))
    spec["containers"].push_back(idle_container(each, true));
  for (const Json& each : value_at(given, "/initContainers"))
    spec["initContainers"].push_back(idle_container(each, each.contains("restartPolicy")));
  spec["terminationGracePeriodSeconds"] = 0;  // Its room is free the moment that it is deleted.
  spec["automountServiceAccountToken"] = false;
  spec["enableServiceLinks"] = false;

  Json pod{{"spec", std::move(spec)}};
  pod["metadata"]["generateName"] = name + "-spare-";
  pod["metadata"]["labels"][spare_label] = name;
  pod["metadata"]["annotations"]["cluster-autoscaler.kubernetes.io/safe-to-evict"] = "true";
  add_owner(pod, name);
  return pod;
}

int leading_number(std::string_view text) {
  return parse_integer<int>(text.substr(0, text.find_first_not_of("0123456789"))).value_or(0);
}

/// By "0/4 nodes are available: 1 Insufficient cpu, 3 Insufficient nvidia.com/gpu, 1 node(s) had…".
/// A node counts for each resource that it lacks, or else for one other cause.
bool no_node_has_the_gpus(std::string_view message) {
  const std::size_t slash = message.find('/');
  const std::size_t colon = message.find(':');
  if (colon == message.npos || slash > colon) return false;
  int candidates = leading_number(message.substr(slash + 1));
  int without_gpus = 0;
  const std::string_view causes = message.substr(0, message.find(". ", colon)).substr(colon + 1);
  for (const std::string_view cause : split(causes, ',')) {
    const int nodes = leading_number(trim(cause));
    if (cause.find(gpu_resource) != cause.npos && cause.find("Insufficient") != cause.npos) {
      without_gpus = nodes;
    } else if (cause.find("node(s)") != cause.npos) {
      candidates -= nodes;
    }
  }
  return without_gpus > 0 && without_gpus >= candidates;
}

}  // namespace

bool may_hold_room_for(const PoolSpec& placeholders, const PoolSpec& pool,
                       std::string_view message) {
  const auto conflicts = [&](const auto& label) {
    const auto theirs = placeholders.node_selector.find(label.first);
    return theirs != placeholders.node_selector.end() && theirs->second != label.second;
  };
  const bool has_one_template = pool.variant_templates.empty();
  if (has_one_template && std::ranges::any_of(pool.node_selector, conflicts)) return false;
  return placeholders.pod_requests[Resource::gpu] > 0 || !no_node_has_the_gpus(message);
}

bool is_spare_name(std::string_view name) {
  const std::size_t dot = name.find(spare_infix);
  return dot != name.npos && is_dns_label(std::string(name).replace(dot, 1, "-"));
}

PoolSpec placeholders_named(const std::string& name, const std::string& namespace_name) {
  PoolSpec spec{.name = name, .namespace_name = namespace_name, .selector = default_selector(name)};
  set_template(spec, build_template({}));
  return spec;
}

PoolSpec placeholders_for(const PoolSpec& pool, const std::string& source,
                          std::string_view installation) {
  // One name may be a pool's and a profile's, in two installations, or move to another namespace.
  const auto hash = static_cast<std::uint32_t>(
      stable_hash(fmt::format("{}/{}/{}", installation, source, pool.namespace_name)));
  PoolSpec spec = placeholders_named(fmt::format("{:.46}{}{:08x}", pool.name, spare_infix, hash),
                                     pool.namespace_name);
  spec.policy = {.max = pool.policy.spare.pods, .spare = pool.policy.spare};
  spec.pod_requests = pool.requests_of(0);
  set_template(spec, placeholder_template(pool.pod_template.json(), pool.name));
  return spec;
}

}  // namespace podpool
