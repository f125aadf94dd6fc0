#include "config/dask_variables.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "pods/pod_builder.hpp"
#include "pods/presets/dask.hpp"

namespace podpool {
namespace {

/// Read as YAML, which takes JSON and the single-quoted form alike.
Json read_resources(const Field& variable) {
  Json resources = Json::object();
  const Document document = Document::parse(variable.text_or(""), "WORKER_RESOURCES");
  const Field root = document.root();
  root.allow_keys({"requests", "limits"});
  for (const auto& [kind, amounts] : root.entries()) {
    for (const auto& [name, amount] : amounts.entries()) {
      resources[kind][name] = amount.quantity().text();
    }
  }
  return resources;
}

Json worker_template(const Field& variables) {
  WorkerSpec worker;
  worker.container_name = "dask-worker";
  worker.image = variables["WORKER_IMAGE"].text_or("daskdev/dask:latest");
  if (const Field policy = variables["WORKER_IMAGE_PULL_POLICY"]) {
    worker.image_pull_policy = policy.one_of({"Always", "IfNotPresent", "Never"});
  }
  const Field prefix = variables["WORKER_NAME_PREFIX"];
  worker.name_prefix = prefix ? read_name_prefix(prefix) : "dask-worker-";
  const Json resources = read_resources(variables["WORKER_RESOURCES"]);
  worker.args = dask_worker_args(variables["DASK_SCHEDULER_SERVICE"].text_or("dask-scheduler"),
                                 text_at(resources, "/limits/memory"));
  Json pod_template = build_template(worker);
  if (!resources.empty()) worker_container(pod_template)["resources"] = resources;
  return pod_template;
}

PoolSpec read_dask_pool(const Field& variables, const std::string& namespace_name) {
  PoolSpec pool{.name = "dask", .namespace_name = namespace_name};
  const Field labels = variables["WORKER_LABELS"];
  pool.selector = labels.value_of(Selector::parse(labels.text_or("app=dask,component=worker")));

  const auto max = parse_integer<int>(variables["WORKER_MAX"].text_or("100"));
  if (!max || *max < 0 || *max > max_pool_size) {
    variables["WORKER_MAX"].fail(fmt::format("must be a whole number from 0 to {}", max_pool_size));
  }
  pool.policy.max = *max;

  set_template(pool, worker_template(variables));
  bracket_dask_host(pool);
  if (!pool.selector.matches(pool.pod_labels)) {
    labels.fail("must be met by its own key=value terms, which become the workers' labels");
  }
  return pool;
}

}  // namespace

Result<Config> config_from_dask_variables(const Environment& environment,
                                          const ConfigContext& context) {
  Json set = Json::object();
  for (const auto& [name, value] : environment) {
    if (!trim(value).empty()) set[name] = trim(value);
  }
  const Document document = Document::from_json(std::move(set), "");

  return read_input([&] {
    const Field variables = document.root();
    Config config;
    config.listen = context.listen.value_or(config.listen);
    config.namespace_name = variables["NAMESPACE"] ? variables["NAMESPACE"].dns_label() : "dask";
    if (!context.namespace_flag.empty()) config.namespace_name = context.namespace_flag;
    config.pools.push_back(read_dask_pool(variables, config.namespace_name));

    const Field token = variables["PODPOOL_TOKEN_FILE"];
    if (token) {
      static_cast<void>(token.value_of(read_token_file(token.path())));
      config.auth.tokens.push_back({.file = token.path()});
    } else if (!config.listen.is_loopback()) {
      token.fail(fmt::format("must be set to listen on {}", config.listen.text()));
    }
    return config;
  });
}

}  // namespace podpool
