#include "pods/pod_builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "pods/overlay.hpp"

namespace podpool {
namespace {

template <class Value>
void set_unless_empty(Json& object, const char* key, const Value& value) {
  if (!value.empty()) object[key] = value;
}

Json build_resources(const WorkerSpec& worker) {
  Json resources = Json::object();
  const auto add = [&](const char* name, const ResourceSpec& resource) {
    if (const auto request = resource.effective_request()) {
      resources["requests"][name] = request->text();
    }
    if (resource.limit) resources["limits"][name] = resource.limit->text();
  };
  add("cpu", worker.cpu);
  add("memory", worker.memory);
  for (const auto& [name, count] : worker.devices) {
    if (count == 0) continue;
    resources["requests"][name] = resources["limits"][name] = std::to_string(count);
  }
  return resources;
}

void add_command(const WorkerSpec& worker, Json& container) {
  if (worker.init_script.empty()) {
    set_unless_empty(container, "command", worker.command);
    set_unless_empty(container, "args", worker.args);
    return;
  }
  const std::string script = escape_expansion(worker.init_script + "\nexec \"$@\"");
  container["command"] = Json::array({worker.shell, "-c", script, worker.container_name});
  for (const auto& word : worker.command) container["args"].push_back(word);
  for (const auto& word : worker.args) container["args"].push_back(word);
}

void add_volumes(const WorkerSpec& worker, Json& spec, Json& container) {
  const auto mount = [&](const std::string& name, const std::string& path, Json source) -> Json& {
    source["name"] = name;
    spec["volumes"].push_back(std::move(source));
    return container["volumeMounts"].emplace_back(Json{{"name", name}, {"mountPath", path}});
  };
  if (worker.shm_size) {
    mount("shm", "/dev/shm",
          {{"emptyDir", {{"medium", "Memory"}, {"sizeLimit", worker.shm_size->text()}}}});
  }
  // A claim's own name may be too long for a volume, or hold dots.
  int number = 0;
  for (const auto& claim : worker.volume_claims) {
    Json& mounted = mount(fmt::format("claim-{}", number++), claim.mount_path,
                          {{"persistentVolumeClaim", {{"claimName", claim.claim}}}});
    if (claim.read_only) mounted["readOnly"] = true;
    set_unless_empty(mounted, "subPath", claim.sub_path);
  }
}

void add_security(const WorkerSpec& worker, Json& spec, Json& container) {
  if (worker.run_as_user) spec["securityContext"]["runAsUser"] = *worker.run_as_user;
  if (worker.run_as_group) spec["securityContext"]["runAsGroup"] = *worker.run_as_group;
  if (!worker.run_as_non_root) return;
  spec["securityContext"]["runAsNonRoot"] = *worker.run_as_non_root;
  if (!*worker.run_as_non_root) return;
  // The rest of what the `restricted` Pod Security level asks for.
  spec["securityContext"]["seccompProfile"]["type"] = "RuntimeDefault";
  container["securityContext"]["allowPrivilegeEscalation"] = false;
  container["securityContext"]["capabilities"]["drop"] = Json::array({"ALL"});
}

}  // namespace

Json build_template(const WorkerSpec& worker) {
  Json container{{"name", worker.container_name}};
  set_unless_empty(container, "image", worker.image);
  set_unless_empty(container, "imagePullPolicy", worker.image_pull_policy);
  set_unless_empty(container, "workingDir", worker.working_dir);
  set_unless_empty(container, "resources", build_resources(worker));
  add_command(worker, container);
  if (worker.env) container["env"] = *worker.env;
  for (const auto& port : worker.ports) {
    Json& entry = container["ports"].emplace_back(Json{{"containerPort", port.number}});
    set_unless_empty(entry, "name", port.name);
  }

  Json spec = Json::object();
  add_volumes(worker, spec, container);
  add_security(worker, spec, container);
  spec["containers"].push_back(std::move(container));
  for (const auto& name : worker.image_pull_secrets) {
    spec["imagePullSecrets"].push_back(Json{{"name", name}});
  }
  set_unless_empty(spec, "nodeSelector", worker.node_selector);
  set_unless_empty(spec, "serviceAccountName", worker.service_account);
  if (worker.automount_token) spec["automountServiceAccountToken"] = *worker.automount_token;
  if (worker.tolerations) spec["tolerations"] = *worker.tolerations;
  if (worker.grace_period) {
    spec["terminationGracePeriodSeconds"] =
        std::chrono::ceil<std::chrono::seconds>(*worker.grace_period).count();
  }

  Json metadata = Json::object();
  set_unless_empty(metadata, "generateName", worker.name_prefix);
  set_unless_empty(metadata, "labels", worker.labels);
  set_unless_empty(metadata, "annotations", worker.annotations);
  return {{"metadata", std::move(metadata)}, {"spec", std::move(spec)}};
}

void complete_template(Json& pod_template, const Labels& labels, std::string_view name_prefix) {
  Json& metadata = pod_template["metadata"];
  metadata.emplace("generateName", name_prefix);
  for (const auto& [key, value] : labels) metadata["labels"].emplace(key, value);
  if (Json& policy = pod_template["spec"]["restartPolicy"]; policy.is_null()) policy = "Never";

  // They go first, because a variable can refer only to those before it.
  Json& env = worker_container(pod_template)["env"];
  if (env.is_null()) env = Json::array();
  const auto prepend = [&](const char* name, const char* path) {
    if (std::ranges::any_of(env, [&](const Json& entry) { return entry.at("name") == name; })) {
      return;
    }
    env.insert(env.begin(),
               Json{{"name", name}, {"valueFrom", {{"fieldRef", {{"fieldPath", path}}}}}});
  };
  prepend("POD_IP", "status.podIP");
  prepend("POD_NAME", "metadata.name");
}

std::optional<std::size_t> worker_index(const Json& pod_template) {
  const Json& annotations = value_at(pod_template, "/metadata/annotations");
  const auto named = annotations.find(default_container_annotation);
  if (named == annotations.end()) return 0;
  const Json& containers = pod_template.at("spec").at("containers");
  for (std::size_t i = 0; i < containers.size(); ++i) {
    if (containers[i].at("name") == *named) return i;
  }
  return std::nullopt;
}

Json& worker_container(Json& pod_template) {
  return pod_template.at("spec").at("containers").at(worker_index(pod_template).value_or(0));
}

const Json& worker_container(const Json& pod_template) {
  return pod_template.at("spec").at("containers").at(worker_index(pod_template).value_or(0));
}

void offer_variables(Json& pod, const Environment& variables) {
  if (variables.empty()) return;
  Json offered = Json::array();
  for (const auto& [name, value] : variables) {
    offered.push_back({{"name", name}, {"value", escape_expansion(value)}});
  }
  Json& env = worker_container(pod)["env"];
  env = env.empty() ? std::move(offered) : laid_over(std::move(offered), env);
}

void mount_read_only(Json& pod, Json volume, std::string_view path) {
  worker_container(pod)["volumeMounts"].push_back(
      {{"name", volume.at("name")}, {"mountPath", path}, {"readOnly", true}});
  pod["spec"]["volumes"].push_back(std::move(volume));
}

std::string escape_expansion(std::string_view text) {
  std::string escaped;
  for (const char c : text) escaped.append(c == '$' ? 2 : 1, c);
  return escaped;
}

std::string expand_variables(std::string_view text, const Environment& variables) {
  std::string expanded;
  while (!text.empty()) {
    std::size_t used = 1;
    const auto close = text.starts_with("$(") ? text.find(')') : std::string_view::npos;
    if (close != std::string_view::npos) {
      used = close + 1;
      const auto variable = variables.find(text.substr(2, close - 2));
      expanded += variable == variables.end() ? text.substr(0, used) : variable->second;
    } else {
      if (text.starts_with("$$")) used = 2;
      expanded += text.front();
    }
    text.remove_prefix(used);
  }
  return expanded;
}

void set_shell_script(Json& pod_template, std::string_view shell, std::string_view script) {
  Json& container = worker_container(pod_template);
  container["command"] = Json::array({shell, "-c", escape_expansion(script)});
  container.erase("args");
}

void keep_last_words(Json& pod_template) {
  Json& spec = pod_template.at("spec");
  for (const char* list : {"containers", "initContainers"}) {
    if (!spec.contains(list)) continue;
    for (Json& container : spec[list]) {
      container.emplace("terminationMessagePolicy", "FallbackToLogsOnError");
    }
  }
}

Json pod_manifest(Json pod_template, std::string_view name) {
  keep_last_words(pod_template);
  pod_template["apiVersion"] = "v1";
  pod_template["kind"] = "Pod";
  pod_template["metadata"]["name"] = name;
  return pod_template;
}

}  // namespace podpool
