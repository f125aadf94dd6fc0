#include "backend/kubernetes/call_runner.hpp"
#include "backend/kubernetes/ports.hpp"
#include "kube/calls.hpp"
#include "kube/pod_events.hpp"

namespace podpool {
namespace {

// A caller is waiting, and the node may be gone.
constexpr Duration log_timeout = 10s;
constexpr Duration log_patience = 5s;

class KubernetesReader final : public PodReader {
 public:
  KubernetesReader(const kube::Cluster& cluster, const PoolSpec& spec)
      : spec_(spec),
        logs_(cluster, kube::Lane::reading, flow_of(spec)),
        causes_(cluster, kube::Lane::reading, flow_of(spec) + "/causes"),
        commands_(cluster, kube::Lane::direct, "") {}

  void find_cause(const Pod& pod, std::function<void(std::optional<Trouble>)> done) override {
    causes_.start(kube::events_call(spec_.namespace_name, pod.uid),
                  [done = std::move(done)](const CallRunner::Reply& reply) {
                    done(kube::cause_in_events(reply));
                  });
  }

  void read_log(const Pod& pod, const LogQuery& query, std::function<void(Log)> done) override {
    kube::Call call{.verb = "get",
                    .target = kube::pods.path(spec_.namespace_name, pod.name) + "/log",
                    .accept = "*/*",
                    .timeout = log_timeout,
                    .patience = log_patience};
    net::add_query(call.target, "container", pod.container);
    net::add_query(call.target, "tailLines", std::to_string(query.tail));
    net::add_query(call.target, "limitBytes", std::to_string(LogQuery::max_bytes));
    if (query.since) net::add_query(call.target, "sinceTime", format_timestamp(*query.since));
    if (query.timestamps) net::add_query(call.target, "timestamps", "true");
    const bool is_pending = pod.phase == Phase::pending;
    logs_.start(std::move(call), [is_pending,
                                  done = std::move(done)](const CallRunner::Reply& reply) {
      if (reply) return done(*reply);
      const bool is_gone = reply.error().code == 404 && reply.error().message.starts_with("pods ");
      if (is_gone || reply.error().has_no_log_yet(is_pending)) return done(std::string());
      done(reply.error().trouble());
    });
  }

  void run(const Pod& pod, const std::vector<std::string>& command, Duration timeout,
           std::function<void(Result<int>)> done) override {
    commands_.exec_at_once(
        {spec_.namespace_name, pod.name, pod.container, command, kube::ExecInput::none, timeout},
        std::move(done));
  }

 private:
  const PoolSpec& spec_;
  CallRunner logs_;
  CallRunner causes_;
  CallRunner commands_;
};

}  // namespace

std::unique_ptr<PodReader> make_pod_reader(const kube::Cluster& cluster, const PoolSpec& spec) {
  return std::make_unique<KubernetesReader>(cluster, spec);
}

}  // namespace podpool
