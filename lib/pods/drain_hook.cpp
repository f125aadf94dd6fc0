#include "pods/drain_hook.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "pods/pod_builder.hpp"

namespace podpool {
namespace {

constexpr std::int64_t default_grace_seconds = 30;
// Every container can write there, whatever its user and its root file system. Pods can share it.
constexpr std::string_view mark = R"("/dev/shm/podpool-released-$POD_NAME")";

}  // namespace

Result<Json> with_drain_hook(Json pod_template, Duration timeout) {
  const std::int64_t seconds = std::chrono::ceil<std::chrono::seconds>(timeout).count();
  const std::string script =
      fmt::format(R"(sleep {} & while [ ! -e {} ] && kill -0 $! 2>/dev/null; )"
                  R"(do sleep 0.05 2>/dev/null || sleep 1; done; kill $! 2>/dev/null; exec "$@")",
                  seconds, mark);
  Json command = Json::array({"/bin/sh", "-c", script, "podpool-drain"});
  Json& hook = worker_container(pod_template)["lifecycle"]["preStop"];
  const Json& own = value_at(hook, "/exec/command");
  if (!hook.is_null() && !own.is_array()) {
    return Error{"goes only with a preStop hook of the kind `exec`, which then follows podpool's"};
  }
  for (const Json& word : own) command.push_back(word);
  hook = {{"exec", {{"command", std::move(command)}}}};

  Json& given = pod_template["spec"]["terminationGracePeriodSeconds"];
  const std::int64_t grace =
      given.is_number_integer() ? given.get<std::int64_t>() : default_grace_seconds;
  given = grace + seconds;
  pod_template["metadata"]["annotations"][grace_annotation] = std::to_string(grace);
  return pod_template;
}

void add_owner(Json& pod_template, std::string_view pool) {
  pod_template["metadata"]["ownerReferences"].push_back({{"apiVersion", owner_api_version},
                                                         {"kind", "Pool"},
                                                         {"name", pool},
                                                         {"uid", fmt::format("podpool-{}", pool)},
                                                         {"controller", true}});
}

void make_owner_unique(Json& pod, std::string_view namespace_name) {
  if (!pod["metadata"].contains("ownerReferences")) return;
  for (Json& owner : pod["metadata"]["ownerReferences"]) {
    if (text_at(owner, "/apiVersion") != owner_api_version) continue;
    owner["uid"] = fmt::format("podpool-{}.{}", namespace_name, text_at(owner, "/name"));
  }
}

std::vector<std::string> release_command() { return {"/bin/sh", "-c", fmt::format(": >{}", mark)}; }

}  // namespace podpool
