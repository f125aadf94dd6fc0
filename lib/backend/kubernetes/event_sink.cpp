#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "backend/kubernetes/call_runner.hpp"
#include "backend/kubernetes/ports.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "kube/calls.hpp"

namespace podpool {
namespace {

using Reply = CallRunner::Reply;

constexpr std::size_t max_event_message_bytes = 1024;

class KubernetesEvents final : public EventSink {
 public:
  KubernetesEvents(const kube::Cluster& cluster, const PoolSpec& spec)
      : runtime_(*cluster.runtime), spec_(spec), calls_(cluster, kube::Lane::bulk, flow_of(spec)) {}

  /// `kubectl describe` finds Events by the uid of their object.
  void announce(std::string_view reason, const std::string& message) override {
    kube::Call call{
        .verb = "get",
        .target = kube::config_maps.path(spec_.namespace_name, state_object_name(spec_.name)),
        .accept = metadata_only};
    calls_.start(std::move(call),
                 [this, reason = std::string(reason), message](const Reply& reply) {
                   const auto object = reply ? parse_json(*reply) : Error{};
                   record(reason, message, object ? text_at(*object, "/metadata/uid") : "");
                 });
  }

 private:
  /// One Event per pool and reason, whose count goes up while the trouble lasts.
  void record(const std::string& reason, const std::string& message, const std::string& uid) {
    const std::string name = fmt::format("{}.{}", state_object_name(spec_.name), to_lower(reason));
    const std::string now = format_timestamp(runtime_.wall_time());
    Json event{{"message", shorten(message, max_event_message_bytes)},
               {"lastTimestamp", now},
               {"count", ++announced_[name]},
               {"involvedObject",
                {{"apiVersion", "v1"},
                 {"kind", "ConfigMap"},
                 {"namespace", spec_.namespace_name},
                 {"name", state_object_name(spec_.name)},
                 {"uid", uid}}}};
    kube::Call repeat{.verb = "patch",
                      .target = kube::events.path(spec_.namespace_name, name),
                      .body = to_text(event)};
    event.update({{"apiVersion", "v1"},
                  {"kind", "Event"},
                  {"metadata", {{"name", name}}},
                  {"type", "Warning"},
                  {"reason", reason},
                  {"firstTimestamp", now},
                  {"source", {{"component", "podpool"}}}});
    const auto complain = [this](const Reply& reply) {
      if (reply) return;
      log::warn("cannot record an Event", {{"pool", spec_.name}, {"error", reply.error().message}});
    };
    calls_.start(kube::save_call(kube::events, spec_.namespace_name, std::move(event), ""),
                 [this, complain, repeat = std::move(repeat)](const Reply& reply) {
                   if (reply || reply.error().code != 409) return complain(reply);
                   calls_.start(repeat, complain);
                 });
  }

  Runtime& runtime_;
  const PoolSpec& spec_;
  CallRunner calls_;
  std::map<std::string, int> announced_;
};

}  // namespace

std::unique_ptr<EventSink> make_event_sink(const kube::Cluster& cluster, const PoolSpec& spec) {
  return std::make_unique<KubernetesEvents>(cluster, spec);
}

}  // namespace podpool
