#include "backend/http/fetchers.hpp"
#include "backend/kubernetes/ports.hpp"
#include "backend/kubernetes/stop_feeds.hpp"
#include "backend/shared_feeds.hpp"
#include "kube/pod_watch.hpp"

namespace podpool {
namespace {

class KubernetesBackend final : public Backend {
 public:
  explicit KubernetesBackend(kube::Cluster cluster)
      : cluster_(std::move(cluster)),
        feeds_(*cluster_.runtime, [this](PodQuery query, PodListener& listener) {
          return std::make_unique<kube::PodWatch>(cluster_, std::move(query), listener);
        }) {}

  std::unique_ptr<PodFeed> open_feed(const PoolSpec& spec, PodListener& listener) override {
    return feeds_.open(spec, listener);
  }

  std::unique_ptr<StopFeed> open_stop_feed(const PoolSpec& spec, bool has_pods,
                                           const StopFeed::Listener& listener) override {
    return stop_feeds_.open(spec.namespace_name, has_pods, listener);
  }
  std::unique_ptr<PodReader> open_reader(const PoolSpec& spec) override {
    return make_pod_reader(cluster_, spec);
  }

  std::unique_ptr<PodWriter> open_writer(const PoolSpec& spec) override {
    return make_pod_writer(cluster_, spec);
  }

  std::unique_ptr<StateStore> open_store(const PoolSpec& spec) override {
    return make_state_store(cluster_, spec);
  }

  std::unique_ptr<CredentialStore> open_credentials(const PoolSpec& scheduler) override {
    return make_credential_store(cluster_, scheduler, package_checks_);
  }

  std::unique_ptr<EventSink> open_events(const PoolSpec& spec) override {
    return make_event_sink(cluster_, spec);
  }

  std::unique_ptr<Fetcher> open_fetcher() override { return fetchers_.open(); }

  std::unique_ptr<PoolRegistry> open_registry() override { return make_pool_registry(cluster_); }

  std::unique_ptr<RecordStore> open_record(const RecordName& name) override {
    return make_record_store(cluster_, name);
  }

 private:
  kube::Cluster cluster_;
  SharedFeeds feeds_;
  PackageChecks package_checks_;
  StopFeeds stop_feeds_{cluster_};
  HttpFetchers fetchers_{cluster_.executor};
};

}  // namespace

std::unique_ptr<Backend> make_kubernetes_backend(const kube::Cluster& cluster) {
  return std::make_unique<KubernetesBackend>(cluster);
}

}  // namespace podpool
