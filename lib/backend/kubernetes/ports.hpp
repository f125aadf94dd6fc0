#pragma once

#include <map>
#include <memory>
#include <string>

#include "kube/cluster.hpp"
#include "pods/pool_spec.hpp"
#include "ports/backend.hpp"
#include "ports/lease_store.hpp"

/// The ports, on Kubernetes. Each has a source file of its own.
namespace podpool {

/// The ConfigMap, in the pool's namespace, that holds its state and that its Events are about.
inline std::string state_object_name(const std::string& pool) { return "podpool-state-" + pool; }

inline constexpr const char* state_key = "state.json";
/// Labels of that ConfigMap: its pool, and for a pool from a profile, the installation.
inline constexpr const char* state_of_label = "podpool/state-of";
inline constexpr const char* made_by_label = "podpool/made-by";

/// The ConfigMap that holds a record, and its label, which has the installation.
inline std::string record_object_name(const RecordName& record) {
  return record.installation + "-record-" + record.name;
}
inline constexpr const char* record_of_label = "podpool/record-of";

std::unique_ptr<Backend> make_kubernetes_backend(const kube::Cluster& cluster);

std::unique_ptr<PodReader> make_pod_reader(const kube::Cluster& cluster, const PoolSpec& spec);
std::unique_ptr<PodWriter> make_pod_writer(const kube::Cluster& cluster, const PoolSpec& spec);
std::unique_ptr<StateStore> make_state_store(const kube::Cluster& cluster, const PoolSpec& spec);
/// By namespace: until when the Python package is taken to be there.
using PackageChecks = std::map<std::string, Instant>;
std::unique_ptr<CredentialStore> make_credential_store(const kube::Cluster& cluster,
                                                       const PoolSpec& scheduler,
                                                       PackageChecks& checks);
std::unique_ptr<EventSink> make_event_sink(const kube::Cluster& cluster, const PoolSpec& spec);
std::unique_ptr<PoolRegistry> make_pool_registry(const kube::Cluster& cluster);
std::unique_ptr<RecordStore> make_record_store(const kube::Cluster& cluster, RecordName name);
std::unique_ptr<LeaseStore> make_lease_store(const kube::Cluster& cluster,
                                             std::string namespace_name, std::string name);

}  // namespace podpool
