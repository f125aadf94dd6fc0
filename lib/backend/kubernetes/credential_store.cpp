#include <nlohmann/json.hpp>

#include "backend/kubernetes/call_runner.hpp"
#include "backend/kubernetes/ports.hpp"
#include "backend/new_pods.hpp"
#include "backend/python_package.hpp"
#include "base/version.hpp"
#include "crypto/crypto.hpp"
#include "kube/calls.hpp"
#include "pods/hosting.hpp"

namespace podpool {
namespace {

using Reply = CallRunner::Reply;

constexpr Duration credentials_timeout = 10s;
constexpr Duration package_trusted_for = 1min;

/// Empty if the Secret has none.
std::string file_in(const std::string& secret, const char* name) {
  const auto object = parse_json(secret);
  return object ? base64_decode(text_at(*object, std::string("/data/") + name)).value_or("") : "";
}

class CredentialSecret final : public CredentialStore {
 public:
  CredentialSecret(const kube::Cluster& cluster, const PoolSpec& spec, PackageChecks& checks)
      : runtime_(*cluster.runtime),
        spec_(spec),
        checks_(checks),
        calls_(cluster, kube::Lane::prompt, flow_of(spec)) {}

  void prepare(Permit permit, OnWritten done) override {
    if (!needs_package(spec_) || runtime_.now() < checks_[spec_.namespace_name]) {
      return store_secret(permit, done);
    }
    Json object = immutable_object("ConfigMap", python_package_name());
    object["metadata"]["labels"]["podpool/python-package"] = version();
    object["binaryData"][package_file] = base64_encode(python_package());
    create(kube::config_maps, std::move(object), permit, [=, this](const Reply& reply) {
      if (!reply && reply.error().reason != "AlreadyExists")
        return done(failed_write(reply.error()));
      checks_[spec_.namespace_name] = runtime_.now() + package_trusted_for;
      store_secret(permit, done);
    });
  }

  void load(std::function<void(Loaded)> done) override {
    read_secret([done = std::move(done)](const Reply& reply) {
      if (!reply) return done(reply.error().trouble());
      done(Credentials{file_in(*reply, certificate_file), file_in(*reply, certificate_key_file)});
    });
  }

  void erase(Permit permit, OnWritten done) override {
    kube::Call call = kube::delete_call(secret_path(), "");
    call.permit = std::move(permit);
    call.timeout = credentials_timeout;
    calls_.start(std::move(call), [done = std::move(done)](const Reply& reply) {
      done(reply || reply.error().reason == "NotFound" ? WriteResult()
                                                       : failed_write(reply.error()));
    });
  }

 private:
  /// No kubelet need watch such a one.
  static Json immutable_object(const char* kind, const std::string& name) {
    return {
        {"apiVersion", "v1"}, {"kind", kind}, {"metadata", {{"name", name}}}, {"immutable", true}};
  }

  [[nodiscard]] std::string secret_path() const {
    return kube::secrets.path(spec_.namespace_name, credentials_secret_name(spec_));
  }

  void store_secret(const Permit& permit, const OnWritten& done) {
    const auto files = make_credential_files(spec_);
    Json object = immutable_object("Secret", credentials_secret_name(spec_));
    object["metadata"]["labels"][state_of_label] = spec_.pool_name();
    object["stringData"] = files;
    const auto take_earlier = [done](const Reply& reply) {
      if (!reply)
        return done({.outcome = WriteOutcome::refused, .trouble = reply.error().trouble()});
      const std::string key = file_in(*reply, pool_key_file);
      if (!key.empty()) return done({.id = hex_digest_of(key)});
      done({.outcome = WriteOutcome::refused,
            .trouble = {Reason::invalid_template, "a Secret of that name is not podpool's"}});
    };
    create(kube::secrets, std::move(object), permit,
           [this, done, take_earlier,
            digest = hex_digest_of(files.at(pool_key_file))](const Reply& reply) {
             if (reply) return done({.id = digest});
             if (reply.error().reason == "AlreadyExists") return read_secret(take_earlier);
             done(failed_write(reply.error()));
           });
  }

  void create(const kube::Resource& resource, Json object, Permit permit,
              std::function<void(const Reply&)> done) {
    kube::Call call = kube::save_call(resource, spec_.namespace_name, std::move(object), "");
    call.accept = metadata_only;
    call.permit = std::move(permit);
    call.timeout = credentials_timeout;
    calls_.start(std::move(call), std::move(done));
  }

  void read_secret(std::function<void(const Reply&)> done) {
    calls_.start({.verb = "get", .target = secret_path(), .timeout = credentials_timeout},
                 std::move(done));
  }

  Runtime& runtime_;
  const PoolSpec& spec_;
  PackageChecks& checks_;
  CallRunner calls_;
};

}  // namespace

std::unique_ptr<CredentialStore> make_credential_store(const kube::Cluster& cluster,
                                                       const PoolSpec& scheduler,
                                                       PackageChecks& checks) {
  return std::make_unique<CredentialSecret>(cluster, scheduler, checks);
}

}  // namespace podpool
