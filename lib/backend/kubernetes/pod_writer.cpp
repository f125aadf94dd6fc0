#include <nlohmann/json.hpp>

#include "backend/kubernetes/call_runner.hpp"
#include "backend/kubernetes/ports.hpp"
#include "backend/new_pods.hpp"
#include "backend/python_package.hpp"
#include "kube/calls.hpp"
#include "kube/pod_decoder.hpp"
#include "pods/drain_hook.hpp"
#include "pods/hosting.hpp"
#include "pods/secrets.hpp"

namespace podpool {
namespace {

using Reply = CallRunner::Reply;

constexpr std::string_view webhook_message =
    "an admission webhook changes the labels or owner of new pods, so that they are not members "
    "of the pool";

class KubernetesPods final : public PodWriter {
 public:
  KubernetesPods(const kube::Cluster& cluster, const PoolSpec& spec)
      : spec_(spec), calls_(cluster, kube::Lane::bulk, flow_of(spec)) {}

  void create(Creation creation, Permit permit, OnWritten done) override {
    kube::Call call = create_call(creation);
    call.accept = metadata_only;
    call.permit = std::move(permit);
    // A misspelt field must be an error. The check costs the server time, and once is enough.
    const std::uint64_t hash = spec_.policy.hash_of(creation.variant);
    net::add_query(call.target, "fieldValidation", hash == validated_ ? "Ignore" : "Strict");
    calls_.start(std::move(call), [this, hash, done = std::move(done)](const Reply& reply) {
      const auto pod = reply ? kube::decode_pod(*reply, nullptr) : reply.error();
      if (pod) {
        validated_ = hash;
        if (is_member(*pod, *reply)) return done({.id = pod->uid});
        return take_back(*pod, [done](bool gone) {
          done({.outcome = gone ? WriteOutcome::refused : WriteOutcome::uncertain,
                .trouble = {Reason::invalid_template, std::string(webhook_message)}});
        });
      }
      WriteResult result = failed_write(pod.error());
      if (pod.error().reason == "AlreadyExists") result.outcome = WriteOutcome::conflict;
      done(result);
    });
  }

  void dry_run(Creation creation, std::function<void(Result<Resources, Trouble>)> done) override {
    kube::Call call = create_call(creation);
    net::add_query(call.target, "dryRun", "All");
    calls_.start(std::move(call), [done = std::move(done)](const Reply& reply) {
      const auto pod = reply ? kube::decode_pod(*reply, nullptr) : reply.error();
      if (!pod) return done(pod.error().trouble());
      done(pod->requests);
    });
  }

  void remove(Deletion deletion, Permit permit, OnWritten done) override {
    kube::Call call = kube::delete_call(kube::pods.path(spec_.namespace_name, deletion.name),
                                        {.uid = deletion.uid,
                                         .version = deletion.version,
                                         .grace_seconds = deletion.grace_seconds});
    call.accept = metadata_only;
    call.permit = std::move(permit);
    calls_.start(std::move(call), [by_version = !deletion.version.empty(),
                                   done = std::move(done)](const Reply& reply) {
      // A 404 that is no Status may be from a proxy, and proves nothing.
      if (reply || reply.error().reason == "NotFound") return done({});
      if (reply.error().code != 409) return done(failed_write(reply.error()));
      done({.outcome = by_version ? WriteOutcome::conflict : WriteOutcome::done});
    });
  }

  void release(const Pod& pod, Permit permit, OnWritten done) override {
    calls_.exec({spec_.namespace_name, pod.name, pod.container, release_command()},
                std::move(permit), [done = std::move(done)](WriteResult result) {
                  result.trouble.message.insert(
                      0, "cannot end the drain hook, so pods are slow to go: ");
                  done(result);
                });
  }

  /// It is a list of one name, because the right to `get` pods is not one that podpool asks for.
  void look_up(const std::string& name, std::function<void(Lookup)> done) override {
    kube::Call call{.verb = "list", .target = kube::pods.path(spec_.namespace_name)};
    net::add_query(call.target, "fieldSelector", "metadata.name=" + name);
    calls_.start(std::move(call), [this, done = std::move(done)](const Reply& reply) {
      const auto list = reply ? parse_json(*reply) : Error{};
      if (!list || text_at(*list, "/metadata/resourceVersion").empty())
        return done(Lookup::no_answer);
      if (value_at(*list, "/items").empty()) return done(Lookup::absent);
      const std::string json = to_text(value_at(*list, "/items/0"));
      const auto pod = kube::decode_pod(json, nullptr);
      if (!pod) return done(Lookup::no_answer);
      if (is_member(*pod, json)) return done(Lookup::present);
      if (pod->template_hash != spec_.policy.hash_of(spec_.policy.variant_named(pod->variant)))
        return done(Lookup::absent);  // Not ours.
      take_back(*pod, [done](bool gone) { done(gone ? Lookup::absent : Lookup::no_answer); });
    });
  }

 private:
  [[nodiscard]] kube::Call create_call(const Creation& creation) const {
    Json manifest = manifest_for(spec_, creation);
    mount_hosting_files(manifest, spec_, python_package_name());
    mount_secrets(manifest, spec_);
    return {.verb = "create",
            .target = kube::pods.path(spec_.namespace_name),
            .body = to_text(manifest)};
  }

  [[nodiscard]] bool is_member(const Pod& pod, std::string_view json) const {
    return !pod.owned && spec_.selector.matches(kube::decode_labels(json));
  }

  /// The watch will never show this pod, so nothing else would ever delete it.
  void take_back(const Pod& pod, std::function<void(bool gone)> done) {
    remove({.name = pod.name, .uid = pod.uid, .grace_seconds = pod.grace_seconds}, nullptr,
           [done = std::move(done)](const WriteResult& result) {
             done(result.outcome == WriteOutcome::done);
           });
  }

  const PoolSpec& spec_;
  CallRunner calls_;
  std::uint64_t validated_ = 0;  // The hash of the template that last passed strict validation.
};

}  // namespace

std::unique_ptr<PodWriter> make_pod_writer(const kube::Cluster& cluster, const PoolSpec& spec) {
  return std::make_unique<KubernetesPods>(cluster, spec);
}

}  // namespace podpool
