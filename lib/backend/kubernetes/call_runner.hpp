#pragma once

#include <functional>
#include <memory>

#include "base/lifetime.hpp"
#include "io/async.hpp"
#include "kube/cluster.hpp"
#include "kube/exec.hpp"
#include "pods/pool_spec.hpp"
#include "ports/write.hpp"

namespace podpool {

/// Where the rest of an answer is not needed, the server is spared from encoding it.
inline constexpr const char* metadata_only =
    "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";

/// Runs API calls for an owner that wants callbacks, and none after it is destroyed.
class CallRunner {
 public:
  using Reply = kube::ApiResult<std::string>;

  /// All its calls go in this lane and flow.
  CallRunner(const kube::Cluster& cluster, kube::Lane lane, std::string flow)
      : client_(cluster.client), lane_(lane), flow_(std::move(flow)), tasks_(cluster.executor) {}

  void start(kube::Call call, std::function<void(const Reply&)> done);
  /// The command waits its turn like a call. It is done if it exits with 0.
  void exec(kube::ExecRequest request, Permit permit, OnWritten done);
  /// For a caller that bounds their number itself. Gives the exit code.
  void exec_at_once(kube::ExecRequest request, std::function<void(Result<int>)> done);

 private:
  std::shared_ptr<kube::Client> client_;
  kube::Lane lane_;
  std::string flow_;
  Lifetime lifetime_;
  TaskGroup tasks_;
};

/// An owner gains nothing by having many pools.
std::string flow_of(const PoolSpec& spec);

WriteResult failed_write(const kube::ApiError& error);

/// The result of a `kube::save_call`, with the object's new version.
WriteResult save_result(const CallRunner::Reply& reply, bool was_update);

}  // namespace podpool
