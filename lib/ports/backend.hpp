#pragma once

#include <memory>

#include "ports/credential_store.hpp"
#include "ports/event_sink.hpp"
#include "ports/fetcher.hpp"
#include "ports/pod_feed.hpp"
#include "ports/pod_reader.hpp"
#include "ports/pod_writer.hpp"
#include "ports/pool_registry.hpp"
#include "ports/record_store.hpp"
#include "ports/state_store.hpp"
#include "ports/stop_feed.hpp"

namespace podpool {

struct PoolSpec;

/// Opens the ports through which a controller reaches the world. No callback runs inside the call
/// that it was given to, and none after its port is destroyed, which leaves the workers running.
///
/// `spec` must outlive the port. It may change meanwhile, but for its name, namespace and selector.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::unique_ptr<PodFeed> open_feed(const PoolSpec& spec, PodListener& listener) = 0;
  /// Null where only a delete stops a worker. Unless `has_pods`, the past is left out.
  virtual std::unique_ptr<StopFeed> open_stop_feed(const PoolSpec& /*spec*/, bool /*has_pods*/,
                                                   const StopFeed::Listener& /*listener*/) {
    return nullptr;
  }
  virtual std::unique_ptr<PodReader> open_reader(const PoolSpec& spec) = 0;
  virtual std::unique_ptr<PodWriter> open_writer(const PoolSpec& spec) = 0;
  virtual std::unique_ptr<StateStore> open_store(const PoolSpec& spec) = 0;
  virtual std::unique_ptr<CredentialStore> open_credentials(const PoolSpec& scheduler) = 0;
  virtual std::unique_ptr<EventSink> open_events(const PoolSpec& spec) = 0;
  virtual std::unique_ptr<Fetcher> open_fetcher() = 0;
  virtual std::unique_ptr<PoolRegistry> open_registry() = 0;
  virtual std::unique_ptr<RecordStore> open_record(const RecordName& name) = 0;
};

}  // namespace podpool
