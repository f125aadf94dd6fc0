#include "pods/pool_reader.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "input/names.hpp"
#include "pods/drain_hook.hpp"
#include "pods/overlay.hpp"
#include "pods/pod_builder.hpp"
#include "pods/presets/scheduler_kinds.hpp"
#include "pods/requests.hpp"
#include "pods/scheduler_reader.hpp"
#include "pods/template_reader.hpp"

namespace podpool {
namespace {

Surge read_surge(const Field& field) {
  const std::string text = field.text();
  if (!text.ends_with('%')) return {.workers = field.count(1, max_pool_size)};
  const auto percent = parse_integer<int>(std::string_view(text).substr(0, text.size() - 1));
  if (!percent || *percent < 1 || *percent > 100)
    field.fail("must be a number of workers, or 1% to 100%");
  return {.percent = *percent};
}

/// Nothing if it is left out, `false` or zero.
std::optional<Duration> read_limit(const Field& field) {
  if (!field || field.json() == false || field.duration() == 0s) return std::nullopt;
  return field.duration();
}

SparePolicy read_spare(const Field& field) {
  constexpr int most = 1000;
  if (!field) return {};
  if (!field.is_mapping()) return {field.count(0, most)};
  field.allow_keys({"pods", "for"});
  return {field["pods"].count(0, most), read_limit(field["for"])};
}

void read_leaving(const Field& field, PoolPolicy& policy) {
  for (const char* key : {"unreadyTimeout", "replaceOutdated", "maxLifetime", "maxSurge",
                          "variants", "fallbackAfter"}) {
    if (field[key] && policy.mode == PoolMode::blocks)
      field[key].fail("a block runs once, and is not replaced");
  }
  policy.drain_timeout = read_limit(field["drainTimeout"]);
  policy.unready_timeout = read_limit(field["unreadyTimeout"]);
  policy.max_lifetime = read_limit(field["maxLifetime"]);
  policy.replace_outdated = field["replaceOutdated"].boolean_or(false);
  if (field["maxSurge"]) policy.max_surge = read_surge(field["maxSurge"]);
  if (field["fallbackAfter"]) policy.fallback_after = field["fallbackAfter"].duration();
}

PoolPolicy read_policy(const Field& field, std::span<const Field> overlays) {
  PoolPolicy policy;
  if (field["mode"] && field["mode"].one_of({"replicas", "blocks"}) == "blocks") {
    policy.mode = PoolMode::blocks;
    for (const char* key : {"min", "initial"}) {
      if (field[key] && field[key].count(0, max_pool_size) > 0) {
        field[key].fail("a blocks pool runs only the blocks that are submitted to it");
      }
    }
  }
  policy.max = field["max"].count(0, max_pool_size);
  for (const Field& overlay : overlays) {
    if (overlay["max"]) policy.max = overlay["max"].count(0, max_pool_size);
  }
  const auto up_to_max = [&](const char* key, int least) {
    if (!field[key]) return least;
    const int value = field[key].count(0, max_pool_size);
    if (value > policy.max) field[key].fail(fmt::format("must not exceed max ({})", policy.max));
    if (value < least) field[key].fail(fmt::format("must be at least min ({})", least));
    return value;
  };
  policy.min = up_to_max("min", 0);
  policy.initial = up_to_max("initial", policy.min);

  const auto is_set = [&](const char* key) { return field[key] && field[key].json() != false; };
  if (is_set("shrinkDelay")) policy.shrink_delay = field["shrinkDelay"].duration();
  policy.startup_timeout = read_limit(field["startupTimeout"]);
  if (is_set("maxStarting")) policy.max_starting = field["maxStarting"].count(1, max_pool_size);
  if (field["keepFailed"]) policy.keep_failed = field["keepFailed"].count(0, max_pool_size);
  read_leaving(field, policy);
  policy.spare = read_spare(field["spare"]);
  return policy;
}

void read_demand_and_probe(const Field& field, PoolSpec& pool) {
  for (const char* key : {"demand", "busyProbe"}) {
    // A wrong indent must not leave busy workers unprotected.
    if (field.json().contains(key) && !field[key]) field[key].fail("has no value");
    if (field[key] && pool.policy.mode == PoolMode::blocks)
      field[key].fail("a blocks pool runs each block that is submitted to it, to its end");
  }
  if (const Field demand = field["demand"]) {
    if (field["scheduler"] && field["scheduler"]["kind"])
      demand.fail("cannot be combined with a `scheduler` that sizes the pool itself");
    pool.demand = std::make_shared<Demand>(read_demand(demand));
  }
  if (const Field probe = field["busyProbe"])
    pool.busy_probe = std::make_shared<BusyProbe>(read_busy_probe(probe));
  pool.policy.has_busy_probe = pool.busy_probe != nullptr;
  pool.policy.follows_demand = pool.demand != nullptr;
}

Selector read_selector(const Field& field, const std::string& pool) {
  if (!field) return default_selector(pool);
  std::string text;
  if (field.is_mapping()) {
    for (const auto& [key, value] : field.labels()) {
      text += fmt::format("{}{}={}", text.empty() ? "" : ",", key, value);
    }
  } else {
    text = field.text();
  }
  return field.value_of(Selector::parse(text));
}

Json read_short_form(const Field& field, std::span<const Field> overlays, PoolSpec& pool) {
  WorkerSpec worker = read_worker(field);
  for (const Field& overlay : overlays) worker = read_worker(overlay["worker"], std::move(worker));
  if (pool.policy.mode == PoolMode::blocks) {
    pool.shell = worker.shell;
    pool.init_script = std::exchange(worker.init_script, "");
  } else if (!worker.init_script.empty() && worker.command.empty() && worker.args.empty()) {
    field["initScript"].fail("replaces the image's entrypoint, so `command` must be given too");
  }
  return build_template(worker);
}

/// `variant` may be absent.
Json read_pod(const PoolSource& given, const Field& variant, PoolSpec& pool) {
  const Field& field = given.field;
  const std::string_view form = pod_form_of(field);
  const Field source = field[form];
  std::vector<Field> overlays(given.overlays.begin(), given.overlays.end());
  overlays.push_back(variant);
  for (const Field& overlay : overlays) {
    if (overlay["worker"] && form != "worker")
      overlay["worker"].fail("goes only with a pool that has `worker`; use `template`");
  }
  Json pod = form == "worker" ? read_short_form(source, overlays, pool) : read_full_template(given);
  for (const Field& overlay : overlays) {
    if (overlay["template"])
      pod = laid_over(std::move(pod), read_partial_template(overlay["template"]));
  }
  if (variant) pod["metadata"]["annotations"][variant_annotation] = variant["name"].dns_label();
  if (field["scheduler"]) add_preset_variables(pod, read_scheduler_kind(field["scheduler"]));
  return pod;
}

void check_runnable(const Json& pod, PoolMode mode, const Field& source, BackendKind backend) {
  if (backend == BackendKind::kubernetes) return require_images(pod, source);
  const Json& container = worker_container(pod);
  if (mode == PoolMode::replicas && value_at(container, "/command").empty() &&
      value_at(container, "/args").empty()) {
    source.fail("the local backend has no image to take a command from; give `command` or `args`");
  }
}

/// Gives `pool` its template, as this variant has it if there is one.
void read_and_check_pod(const PoolSource& given, const Field& variant, PoolSpec& pool) {
  const Field& field = given.field;
  const BackendKind backend = given.setting.backend;
  Json pod = read_pod(given, variant, pool);
  if (pool.policy.drain_timeout && backend == BackendKind::kubernetes) {
    add_owner(pod, pool.name);
    // Nothing says that a block is busy, so a hook would hold none.
    if (pool.policy.mode == PoolMode::replicas) {
      pod = field["drainTimeout"].value_of(
          with_drain_hook(std::move(pod), *pool.policy.drain_timeout));
    }
  }
  set_template(pool, pod);
  pool.pod_requests = requests_of(pod);
  const Field source = variant ? variant : field[pod_form_of(field)];
  check_runnable(pod, pool.policy.mode, source, backend);
  if (!pool.selector.matches(pool.pod_labels)) {
    field["selector"].fail(fmt::format(
        "'{}' does not match the labels of the pool's own pods, so they would never be counted",
        pool.selector.text()));
  }
  if (const auto named = text_at(pod, "/metadata/namespace");
      !named.empty() && named != pool.namespace_name) {
    source.fail(
        fmt::format("names namespace '{}', but the pool is in '{}'", named, pool.namespace_name));
  }
}

void read_variants(const PoolSource& given, PoolSpec& pool) {
  const Field& field = given.field;
  const auto items = field["variants"].items();
  if (items.empty() || items.size() > max_variants) {
    field["variants"].fail(fmt::format("must list 1 to {} variants", max_variants));
  }
  std::vector<VariantPolicy> variants;
  std::vector<PodTemplate> templates;
  for (const Field& item : items) {
    item.allow_keys({"name", "max", "worker", "template"});
    PoolSpec one = pool;
    read_and_check_pod(given, item, one);
    const std::string name = item["name"].dns_label();
    if (std::ranges::count(variants, name, &VariantPolicy::name) > 0)
      item["name"].fail("is used twice");
    if (!variants.empty() && one.container != pool.container)
      item.fail("must keep the name of the worker container");
    variants.push_back({name, item["max"] ? item["max"].count(0, max_pool_size) : pool.policy.max,
                        one.policy.template_hash, one.pod_requests});
    templates.push_back(one.pod_template);
    pool.pod_requests.raise_to(one.pod_requests);
    if (variants.size() == 1) pool = std::move(one);
  }
  pool.policy.variants = std::move(variants);
  pool.variant_templates = std::move(templates);
}

}  // namespace

Json read_full_template(const PoolSource& given) {
  return given.template_file != nullptr ? read_template(given.template_file->root())
                                        : read_given_template(given.field);
}

PoolSpec read_pool(const std::string& name, const Field& field, const PoolSetting& setting,
                   const Document* template_file, std::span<const Field> overlays) {
  if (!is_dns_label(name)) {
    field.fail("a pool's name is 1 to 63 lower-case letters, digits and inner dashes");
  }
  field.allow_keys({"namespace",   "selector",     "mode",           "min",
                    "max",         "initial",      "shrinkDelay",    "startupTimeout",
                    "maxStarting", "keepFailed",   "template",       "templateFile",
                    "worker",      "drainTimeout", "unreadyTimeout", "replaceOutdated",
                    "maxLifetime", "maxSurge",     "variants",       "fallbackAfter",
                    "scheduler",   "spare",        "demand",         "busyProbe"});
  PoolSpec pool;
  pool.name = name;
  pool.namespace_name =
      field["namespace"] ? field["namespace"].dns_label() : setting.default_namespace;
  pool.selector = read_selector(field["selector"], name);
  pool.policy = read_policy(field, overlays);
  read_demand_and_probe(field, pool);

  const PoolSource given{field, setting, template_file, overlays};
  if (field["variants"]) {
    read_variants(given, pool);
  } else {
    read_and_check_pod(given, field["variants"], pool);
  }
  if (field["scheduler"])
    pool.scheduler = std::make_shared<SchedulerSpec>(read_scheduler(given, pool));
  return pool;
}

}  // namespace podpool
