#include "pods/worker.hpp"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "input/names.hpp"
#include "pods/overlay.hpp"

namespace podpool {
namespace {

constexpr int max_devices = 1'000'000;
constexpr int max_port = 65535;
constexpr std::size_t max_port_name_length = 15;
constexpr std::int64_t max_user_id = std::numeric_limits<std::int32_t>::max();

ResourceSpec read_resource(const Field& field) {
  if (!field) return {};
  if (!field.is_mapping()) return {.limit = field.quantity()};

  field.allow_keys({"request", "limit", "reserve"});
  ResourceSpec resource;
  if (field["request"]) resource.request = field["request"].quantity();
  if (field["limit"]) resource.limit = field["limit"].quantity();
  if (field["reserve"]) resource.reserve = field["reserve"].quantity();
  if (resource.reserve && (resource.request || !resource.limit)) {
    field["reserve"].fail("goes with a limit and no request: the request is the limit less it");
  }
  if (resource.limit && resource.request > resource.limit) {
    field["request"].fail("must not exceed the limit");
  }
  return resource;
}

void check_variable_name(const std::string& name, const Field& field) {
  const auto allowed = [](char c) { return c >= ' ' && c <= '~' && c != '='; };
  if (name.empty() || !std::ranges::all_of(name, allowed)) field.fail("is not a variable name");
}

/// A mapping has no order, yet `$(NAME)` sees only the variables before it.
std::vector<std::pair<std::string, Field>> in_order_of_use(const Field& mapping) {
  auto entries = mapping.entries();
  for (auto next = entries.begin(); next != entries.end(); ++next) {
    const auto is_ready = [&](const auto& entry) {
      const std::string value = entry.second.is_mapping() ? "" : entry.second.text_or("");
      const auto is_used = [&](const auto& other) {
        return &other != &entry && value.find("$(" + other.first + ")") != std::string::npos;
      };
      return value.find("$(") == std::string::npos || std::none_of(next, entries.end(), is_used);
    };
    const auto ready = std::find_if(next, entries.end(), is_ready);
    if (ready == entries.end()) break;  // Those in a cycle stay unexpanded.
    std::rotate(next, ready, ready + 1);
  }
  return entries;
}

Json read_env(const Field& field) {
  if (field.is_list()) return read_env_list(field);
  Json env = Json::array();
  for (const auto& [name, value] : in_order_of_use(field)) {
    check_variable_name(name, value);
    if (value.is_mapping()) {
      value.allow_keys({"secretKeyRef", "configMapKeyRef", "fieldRef", "resourceFieldRef"});
      env.push_back({{"name", name}, {"valueFrom", value.json()}});
    } else {
      env.push_back({{"name", name}, {"value", value.text_or("")}});
    }
  }
  return env;
}

std::vector<WorkerSpec::Port> read_ports(const Field& field) {
  std::vector<WorkerSpec::Port> ports;
  if (field.is_list()) {
    for (const Field& port : field.items()) ports.push_back({"", port.count(1, max_port)});
    return ports;
  }
  for (const auto& [name, port] : field.entries()) {
    const bool has_letter = std::ranges::any_of(name, [](char c) { return c >= 'a'; });
    if (!is_dns_label(name) || name.size() > max_port_name_length || !has_letter ||
        name.find("--") != std::string::npos) {
      port.fail("a port name is at most 15 lower-case letters, digits and single inner dashes");
    }
    ports.push_back({name, port.count(1, max_port)});
  }
  return ports;
}

bool is_inner_path(std::string_view path) {
  const auto parts = split(path, '/');
  return !path.empty() && !path.starts_with('/') && std::ranges::count(parts, "..") == 0;
}

std::vector<WorkerSpec::VolumeClaim> read_volume_claims(const Field& field) {
  std::vector<WorkerSpec::VolumeClaim> claims;
  for (const Field& item : field.items()) {
    item.allow_keys({"claim", "mountPath", "readOnly", "subPath"});
    claims.push_back({item["claim"].text(), item["mountPath"].text(),
                      item["readOnly"].boolean_or(false), item["subPath"].text_or("")});
    if (item["subPath"] && !is_inner_path(claims.back().sub_path))
      item["subPath"].fail("must be a relative path within the volume");
    if (!is_dns_subdomain(claims.back().claim)) item["claim"].fail("is not a valid claim name");
    if (!claims.back().mount_path.starts_with('/')) item["mountPath"].fail("must be absolute");
  }
  return claims;
}

/// Those of `fresh` win.
template <class Map>
void lay_over(Map& base, Map fresh) {
  fresh.merge(base);
  base = std::move(fresh);
}

void read_process(const Field& field, WorkerSpec& worker) {
  worker.image = field["image"].text_or(worker.image);
  if (const Field policy = field["imagePullPolicy"]) {
    worker.image_pull_policy = policy.one_of({"Always", "IfNotPresent", "Never"});
  }
  if (field["imagePullSecrets"]) worker.image_pull_secrets = field["imagePullSecrets"].texts();
  if (field["containerName"]) worker.container_name = field["containerName"].dns_label();
  if (field["command"]) worker.command = field["command"].texts();
  if (field["args"]) worker.args = field["args"].texts();
  worker.shell = field["shell"].text_or(worker.shell);
  worker.init_script = field["initScript"].text_or(worker.init_script);
  worker.working_dir = field["workingDir"].text_or(worker.working_dir);
  if (field["env"]) {
    Json env = read_env(field["env"]);
    worker.env = std::make_shared<Json>(worker.env ? laid_over(*worker.env, env) : env);
  }
  if (field["ports"]) worker.ports = read_ports(field["ports"]);
  if (field["gracePeriod"]) worker.grace_period = field["gracePeriod"].duration();
}

void read_resources(const Field& field, WorkerSpec& worker) {
  if (field["cpu"]) worker.cpu = read_resource(field["cpu"]);
  if (field["memory"]) worker.memory = read_resource(field["memory"]);
  for (const auto& [name, count] : field["devices"].entries()) {
    if (!is_label_key(name) || name.find('/') == std::string::npos) {
      count.fail("a device is named like vendor.example/device");
    }
    worker.devices[name] = count.count(0, max_devices);
  }
  if (field["gpu"]) worker.devices[std::string(gpu_resource)] = field["gpu"].count(0, max_devices);
  if (field["shmSize"]) worker.shm_size = field["shmSize"].quantity();
  if (field["volumeClaims"]) worker.volume_claims = read_volume_claims(field["volumeClaims"]);
}

void read_placement(const Field& field, WorkerSpec& worker) {
  if (field["namePrefix"]) worker.name_prefix = read_name_prefix(field["namePrefix"]);
  lay_over(worker.node_selector, field["nodeSelector"].labels());
  Json tolerations = Json::array();
  for (const Field& item : field["tolerations"].items()) {
    item.allow_keys({"key", "operator", "value", "effect", "tolerationSeconds"});
    tolerations.push_back(item.json());
    if (item["value"]) tolerations.back()["value"] = item["value"].text();
  }
  if (field["tolerations"])
    worker.tolerations =
        tolerations.empty() ? nullptr : std::make_shared<Json>(std::move(tolerations));
  worker.service_account = field["serviceAccount"].text_or(worker.service_account);
  if (const Field given = field["automountServiceAccountToken"])
    worker.automount_token = given.boolean();
  if (field["runAsUser"]) worker.run_as_user = field["runAsUser"].integer(0, max_user_id);
  if (field["runAsGroup"]) worker.run_as_group = field["runAsGroup"].integer(0, max_user_id);
  if (field["runAsNonRoot"]) worker.run_as_non_root = field["runAsNonRoot"].boolean();
  lay_over(worker.labels, field["labels"].labels());
  lay_over(worker.annotations, field["annotations"].text_map());
}

}  // namespace

std::optional<Quantity> ResourceSpec::effective_request() const {
  if (request || !limit) return request;
  std::int64_t held_back = std::min(reserve.value_or(Quantity()).milli, limit->milli / 2);
  // Half of an odd number of bytes would be a fraction of one.
  constexpr std::int64_t many_units = 1'000'000;
  if (held_back > many_units) held_back -= held_back % 1000;
  return Quantity{limit->milli - held_back};
}

std::string read_name_prefix(const Field& field) {
  std::string prefix = field.text();
  if (!is_name_prefix(prefix)) {
    field.fail("must be lower-case letters, digits, dashes and dots, like my-worker-");
  }
  return prefix;
}

Json read_env_list(const Field& field) {
  Json env = Json::array();
  for (const Field& item : field.items()) {
    item.allow_keys({"name", "value", "valueFrom"});
    Json& entry = env.emplace_back(item.json());
    entry["name"] = item["name"].text();
    check_variable_name(item["name"].text(), item["name"]);
    if (item["value"]) entry["value"] = item["value"].text();
  }
  return env;
}

WorkerSpec read_worker(const Field& field, WorkerSpec worker) {
  field.allow_keys({"image",
                    "imagePullPolicy",
                    "imagePullSecrets",
                    "namePrefix",
                    "containerName",
                    "command",
                    "args",
                    "shell",
                    "initScript",
                    "workingDir",
                    "env",
                    "ports",
                    "cpu",
                    "memory",
                    "gpu",
                    "devices",
                    "shmSize",
                    "volumeClaims",
                    "nodeSelector",
                    "tolerations",
                    "serviceAccount",
                    "automountServiceAccountToken",
                    "runAsUser",
                    "runAsGroup",
                    "runAsNonRoot",
                    "gracePeriod",
                    "labels",
                    "annotations"});
  read_process(field, worker);
  read_resources(field, worker);
  read_placement(field, worker);
  return worker;
}

}  // namespace podpool
