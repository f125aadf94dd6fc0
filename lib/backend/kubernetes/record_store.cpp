#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "backend/kubernetes/call_runner.hpp"
#include "backend/kubernetes/ports.hpp"
#include "kube/calls.hpp"

namespace podpool {
namespace {

constexpr Duration record_timeout = 10s;

class ConfigMapRecord final : public RecordStore {
 public:
  ConfigMapRecord(const kube::Cluster& cluster, RecordName name)
      : name_(std::move(name)), calls_(cluster, kube::Lane::prompt, "/records") {}

  [[nodiscard]] std::string location() const override {
    return fmt::format("ConfigMap {}/{}", name_.namespace_name, record_object_name(name_));
  }

  void load(std::function<void(Loaded)> done) override {
    kube::Call call{
        .verb = "get",
        .target = kube::config_maps.path(name_.namespace_name, record_object_name(name_)),
        .timeout = record_timeout};
    calls_.start(std::move(call), [done = std::move(done)](const CallRunner::Reply& reply) {
      if (!reply && reply.error().reason == "NotFound") return done(std::optional<StoredState>());
      if (!reply) return done(reply.error().trouble());
      const auto object = parse_json(*reply);
      const std::string version = object ? text_at(*object, "/metadata/resourceVersion") : "";
      if (version.empty()) return done(Trouble{.message = "the answer is not a ConfigMap"});
      done(std::optional(StoredState{text_at(*object, "/data/record"), version}));
    });
  }

  void store(StoredState record, Permit permit, OnWritten done) override {
    Json object{{"apiVersion", "v1"}, {"kind", "ConfigMap"}};
    object["metadata"]["name"] = record_object_name(name_);
    object["metadata"]["labels"][record_of_label] = name_.installation;
    object["data"]["record"] = std::move(record.text);
    kube::Call call =
        kube::save_call(kube::config_maps, name_.namespace_name, std::move(object), record.version);
    call.timeout = record_timeout;
    call.accept = metadata_only;
    call.permit = std::move(permit);
    calls_.start(std::move(call),
                 [update = !record.version.empty(), done = std::move(done)](
                     const CallRunner::Reply& reply) { done(save_result(reply, update)); });
  }

 private:
  RecordName name_;
  CallRunner calls_;
};

}  // namespace

std::unique_ptr<RecordStore> make_record_store(const kube::Cluster& cluster, RecordName name) {
  return std::make_unique<ConfigMapRecord>(cluster, std::move(name));
}

}  // namespace podpool
