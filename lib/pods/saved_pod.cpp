#include "pods/saved_pod.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

namespace podpool {
namespace {

// How the keys of labels and annotations start that controllers, network plugins and podpool add.
constexpr auto added_keys = std::to_array<std::string_view>(
    {"pod-template-hash", "pod-template-generation", "controller-revision-hash", "controller-uid",
     "job-name", "batch.kubernetes.io/", "apps.kubernetes.io/", "statefulset.kubernetes.io/",
     "topology.kubernetes.io/", "kubernetes.io/", "kubectl.kubernetes.io/last-applied",
     "kubectl.kubernetes.io/restartedAt", "cni.projectcalico.org/", "k8s.v1.cni.cncf.io/network-",
     "k8s.ovn.org/", "openshift.io/scc", "volcano.sh/", "scheduling.k8s.io/group-name",
     "podpool/"});
// Where the prefix above is shared with what users write.
constexpr auto kept_keys = std::to_array<std::string_view>(
    {"kubernetes.io/ingress-bandwidth", "kubernetes.io/egress-bandwidth"});

constexpr auto added_variables =
    std::to_array<std::string_view>({"JOB_INDEX", "JOB_COMPLETION_INDEX"});

bool is_added(std::string_view key) {
  return std::ranges::count(kept_keys, key) == 0 &&
         std::ranges::any_of(added_keys, [&](auto start) { return key.starts_with(start); });
}

template <class Predicate>
void erase_from(Json& parent, const char* key, const Predicate& unwanted) {
  if (!parent.contains(key)) return;
  Json& list = parent[key];
  for (auto item = list.begin(); item != list.end();) {
    item = unwanted(item) ? list.erase(item) : std::next(item);
  }
  if (list.empty()) parent.erase(key);
}

}  // namespace

void drop_cluster_additions(Json& pod_template) {
  for (const char* key : {"labels", "annotations"}) {
    erase_from(pod_template["metadata"], key,
               [](const auto& entry) { return is_added(entry.key()); });
  }
  Json& spec = pod_template["spec"];
  for (const char* key : {"nodeName", "hostname", "subdomain", "priority", "preemptionPolicy",
                          "overhead", "ephemeralContainers"}) {
    spec.erase(key);
  }
  if (text_at(spec, "/restartPolicy") == "Always") spec.erase("restartPolicy");

  // That is how a DaemonSet ties its pod to a node.
  const auto* const node_terms =
      "/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms/0/"
      "matchFields";
  if (!value_at(spec, node_terms).is_null()) spec["affinity"].erase("nodeAffinity");

  const auto is_token = [](const auto& item) {
    return text_at(*item, "/name").starts_with("kube-api-access-");
  };
  erase_from(spec, "volumes", is_token);
  for (const char* list : {"containers", "initContainers"}) {
    if (!spec.contains(list)) continue;
    for (Json& container : spec[list]) {
      erase_from(container, "volumeMounts", is_token);
      erase_from(container, "env", [](const auto& item) {
        return std::ranges::count(added_variables, text_at(*item, "/name")) > 0;
      });
      if (text_at(container, "/terminationMessagePolicy") == "File") {
        container.erase("terminationMessagePolicy");
      }
    }
  }
}

}  // namespace podpool
