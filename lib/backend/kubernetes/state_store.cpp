#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "backend/kubernetes/call_runner.hpp"
#include "backend/kubernetes/ports.hpp"
#include "kube/calls.hpp"
#include "pods/secrets.hpp"

namespace podpool {
namespace {

using Reply = CallRunner::Reply;

// A caller is waiting.
constexpr Duration state_timeout = 10s;
constexpr Duration store_patience = 5s;

class ConfigMapStore final : public StateStore {
 public:
  ConfigMapStore(const kube::Cluster& cluster, const PoolSpec& spec)
      : spec_(spec), calls_(cluster, kube::Lane::prompt, flow_of(spec)) {}

  [[nodiscard]] std::string location() const override {
    return fmt::format("ConfigMap {}/{}", spec_.namespace_name, state_object_name(spec_.name));
  }

  void load(std::function<void(Loaded)> done) override {
    kube::Call call{
        .verb = "get",
        .target = kube::config_maps.path(spec_.namespace_name, state_object_name(spec_.name)),
        .timeout = state_timeout};
    calls_.start(std::move(call), [done = std::move(done)](const Reply& reply) {
      if (!reply && reply.error().reason == "NotFound") return done(std::optional<StoredState>());
      if (!reply) return done(reply.error().trouble());
      const auto object = parse_json(*reply);
      const std::string version = object ? text_at(*object, "/metadata/resourceVersion") : "";
      if (version.empty()) return done(Trouble{.message = "the answer is not a ConfigMap"});
      done(std::optional(
          StoredState{text_at(*object, fmt::format("/data/{}", state_key)), version}));
    });
  }

  void store(StoredState state, Permit permit, OnWritten done) override {
    Json object{{"apiVersion", "v1"}, {"kind", "ConfigMap"}};
    object["metadata"] = metadata_named(state_object_name(spec_.name));
    // This clears them, and the server then stops tracking them: a shorter wait for each request.
    object["metadata"]["managedFields"] = Json::array({Json::object()});
    object["data"][state_key] = std::move(state.text);
    kube::Call call =
        kube::save_call(kube::config_maps, spec_.namespace_name, std::move(object), state.version);
    net::add_query(call.target, "fieldValidation", "Ignore");
    write(std::move(call), std::move(permit),
          [update = !state.version.empty(), done = std::move(done)](const Reply& reply) {
            done(save_result(reply, update));
          });
  }

  void store_secrets(const Secrets& secrets, Permit permit, OnWritten done) override {
    store_secret(
        files_secret_name(spec_), secrets.files, permit, [=, this](const WriteResult& first) {
          if (first.outcome != WriteOutcome::done) return done(first);
          store_secret(variables_secret_name(spec_), secrets.variables, permit,
                       [=](WriteResult second) {
                         // The first is there, and must not be left behind.
                         if (second.outcome != WriteOutcome::done && !secrets.files.empty())
                           second.outcome = WriteOutcome::uncertain;
                         done(second);
                       });
        });
  }

  void erase_secrets(Permit permit, OnWritten done) override {
    const auto erase_variables = [=, this](const WriteResult& first) {
      if (first.outcome != WriteOutcome::done || !has_secret_variables(spec_)) return done(first);
      remove(kube::secrets, variables_secret_name(spec_), "", permit, done);
    };
    if (!has_secret_files(spec_)) return erase_variables({});
    remove(kube::secrets, files_secret_name(spec_), "", permit, erase_variables);
  }

  void erase(const std::string& version, Permit permit, OnWritten done) override {
    remove(kube::config_maps, state_object_name(spec_.name), version, std::move(permit),
           std::move(done));
  }

 private:
  [[nodiscard]] Json metadata_named(const std::string& name) const {
    Json metadata{{"name", name}, {"labels", {{state_of_label, spec_.name}}}};
    if (spec_.origin) metadata["labels"][made_by_label] = spec_.origin->order.installation;
    return metadata;
  }

  void store_secret(const std::string& name, const std::map<std::string, std::string>& data,
                    Permit permit, OnWritten done) {
    if (data.empty()) return done({});
    Json object{{"apiVersion", "v1"},
                {"kind", "Secret"},
                {"metadata", metadata_named(name)},
                {"immutable", true},  // So no kubelet need watch it.
                {"stringData", data}};
    write(kube::save_call(kube::secrets, spec_.namespace_name, std::move(object), ""),
          std::move(permit), [done = std::move(done)](const Reply& reply) {
            if (reply || reply.error().reason == "AlreadyExists") return done({});
            done(failed_write(reply.error()));
          });
  }

  void write(kube::Call call, Permit permit, std::function<void(const Reply&)> done) {
    call.timeout = state_timeout;
    call.patience = store_patience;
    call.accept = metadata_only;
    call.permit = std::move(permit);
    calls_.start(std::move(call), std::move(done));
  }

  void remove(const kube::Resource& resource, const std::string& name, const std::string& version,
              Permit permit, OnWritten done) {
    write(kube::delete_call(resource.path(spec_.namespace_name, name), "", version),
          std::move(permit), [done = std::move(done)](const Reply& reply) {
            if (reply || reply.error().reason == "NotFound") return done({});
            if (reply.error().code == 409) return done({WriteOutcome::conflict});
            done(failed_write(reply.error()));
          });
  }

  const PoolSpec& spec_;
  CallRunner calls_;
};

}  // namespace

std::unique_ptr<StateStore> make_state_store(const kube::Cluster& cluster, const PoolSpec& spec) {
  return std::make_unique<ConfigMapStore>(cluster, spec);
}

}  // namespace podpool
