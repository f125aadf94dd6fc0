#include "gateway/reports.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>

#include "base/address.hpp"
#include "base/text.hpp"

namespace podpool::gateway {
namespace {

// A pull that fails once may pass the next time, and a share takes a few seconds to come.
constexpr Duration patience_with_faults = 10s;

Json millis_of(const std::string& timestamp) {
  return to_millis(parse_timestamp(timestamp).value_or(WallTime()));
}

std::string scheduler_trouble(const Json& pool) {
  return joined(text_at(pool, "/scheduler/reason"), text_at(pool, "/scheduler/message"));
}

/// Whether it may well pass with nobody's help.
bool is_a_wait(const Json& pool) {
  constexpr auto faults = std::to_array<std::string_view>(
      {"QuotaExceeded", "Forbidden", "InvalidTemplate", "ImagePull", "ContainerConfig", "Budget"});
  return integer_at(pool, "/belowShare") > 0 ||
         std::ranges::count(faults, text_at(pool, "/scheduler/reason")) == 0;
}

/// The client puts it into a page as it is.
std::string label_text(std::string text) {
  boost::replace_all(text, "&", "&amp;");
  boost::replace_all(text, "<", "&lt;");
  return text;
}

/// With a default of the right type, which the client insists on.
Json field_spec(const Json& parameter, Json& fallback) {
  const std::string type = text_at(parameter, "/type");
  const Json& choices = value_at(parameter, "/choices");
  if (fallback.is_null() && !choices.empty()) fallback = choices.front();
  if (type == "integer" || type == "number") {
    const Json& least = value_at(parameter, "/min");
    const Json& most = value_at(parameter, "/max");
    if (fallback.is_null()) fallback = !least.is_null() ? least : most.is_null() ? Json(0) : most;
    return {{"type", type == "integer" ? "int" : "float"}, {"min", least}, {"max", most}};
  }
  if (type == "env") return {{"type", "mapping"}};
  if (fallback.is_null()) fallback = type == "boolean" ? Json(false) : Json("");
  if (type == "boolean") return {{"type", "bool"}};
  if (choices.empty()) return {{"type", "string"}};
  return {{"type", "select"}, {"options", choices}};
}

}  // namespace

bool hosts_dask(const Json& pool) { return text_at(pool, "/scheduler/kind") == "dask"; }

bool is_ready(const Json& pool) {
  return text_at(pool, "/scheduler/state") == "running" && integer_at(pool, "/ttlSeconds") > 0;
}

Outcome<net::Destination> scheduler_of(const Json& pool) {
  const std::string name = text_at(pool, "/name");
  if (!hosts_dask(pool))
    return Failure{404, "no_such_pool", fmt::format("pool '{}' hosts no Dask scheduler", name)};
  const std::string address = text_at(pool, "/scheduler/address");
  const std::string_view authority =
      std::string_view(address).substr(std::min(address.find("//") + 2, address.size()));
  const auto ip = canonical_ip(host_of(authority));
  const auto port = parse_integer<std::uint16_t>(authority.substr(authority.rfind(':') + 1));
  // If the daemon cannot see the pod just now, its IP may be another's.
  const bool is_in_doubt =
      value_at(pool, "/held") == true || !text_at(pool, "/scheduler/reason").empty();
  if (!address.starts_with("tls://") || !ip || !port || is_in_doubt) {
    return Failure{503, "no_scheduler",
                   fmt::format("the scheduler of pool '{}' is not known to run", name)};
  }
  return net::Destination{*ip, *port};
}

std::string_view cluster_status_of(const Json& pool) {
  if (value_at(pool, "/deleting") == true) return "STOPPING";
  return is_ready(pool) ? "RUNNING" : "PENDING";
}

Json cluster_report(const Json& pool, const Json& credentials) {
  const Json& parameters = value_at(pool, "/parameters");
  return {{"name", text_at(pool, "/name")},
          {"status", cluster_status_of(pool)},
          {"options", parameters.is_null() ? Json::object() : parameters},
          {"dashboard_route", value_at(credentials, "/gateway/dashboard")},
          {"start_time", millis_of(text_at(pool, "/created"))},
          {"stop_time", nullptr},
          {"tls_cert", value_at(credentials, "/certificate")},
          {"tls_key", value_at(credentials, "/key")}};
}

Json ended_cluster_report(std::string_view name, const Failure& ending) {
  Json report = cluster_report({{"name", name}, {"created", ending.ended_at}}, nullptr);
  report["status"] = ending.ended == "SchedulerFailed" ? "FAILED" : "STOPPED";
  report["stop_time"] = report["start_time"];
  return report;
}

std::optional<std::string> why_not_to_wait(const Json& pool, WallTime now, Duration start_timeout) {
  const std::string name = text_at(pool, "/name");
  if (value_at(pool, "/deleting") == true) {
    return joined(fmt::format("cluster '{}' has ended ({})", name, text_at(pool, "/endReason")),
                  text_at(pool, "/endDetail"));
  }
  const Duration patience =
      is_a_wait(pool) ? start_timeout : std::min(start_timeout, patience_with_faults);
  // A pool of the configuration has no age, and someone else to look after it.
  const Duration age = now - parse_timestamp(text_at(pool, "/created")).value_or(now);
  if (age < patience) return std::nullopt;
  const std::string cause = text_at(pool, "/scheduler/state") == "running"
                                ? "its pod runs, but it has not called the daemon"
                                : scheduler_trouble(pool);
  return fmt::format("cluster '{}' has no scheduler after {}: {}", name, format_age(age), cause);
}

std::string scaling_warning(const Json& pool, std::int64_t wanted) {
  std::string warning;
  if (const auto most = integer_at(pool, "/max"); wanted > most) {
    warning = fmt::format("{} workers were asked for, and this cluster may have {}", wanted, most);
  }
  for (const Json& entry : value_at(pool, "/shortfall")) {
    const std::string reason = text_at(entry, "/reason");
    if (reason == "Starting" || reason == "Paced") continue;
    warning += fmt::format("{}{} of {} workers are missing: {}", warning.empty() ? "" : "; ",
                           integer_at(entry, "/workers"), integer_at(pool, "/target"),
                           joined(reason, text_at(entry, "/message")));
  }
  return warning;
}

Json option_fields(const Json& profile) {
  Json fields = Json::array();
  for (const auto& [name, parameter] : value_at(profile, "/parameters").items()) {
    const std::string description = text_at(parameter, "/description");
    Json fallback = value_at(parameter, "/default");
    Json spec = field_spec(parameter, fallback);
    fields.push_back({{"field", name},
                      {"label", label_text(description.empty() ? name : description)},
                      {"default", std::move(fallback)},
                      {"spec", std::move(spec)}});
  }
  return fields;
}

Json parameters_from(const Json& options, const Json& profile) {
  const Json& declared = value_at(profile, "/parameters");
  Json parameters = Json::object();
  for (const auto& [name, value] : options.items()) {
    // A form gives a blank for a field that has no default, whether or not it was touched.
    const bool has_default =
        declared.contains(name) && !value_at(declared[name], "/default").is_null();
    if (value.is_null() || (value == "" && !has_default)) continue;
    Json& parameter = parameters[name] = value;
    if (!parameter.is_object()) continue;
    for (Json& variable : parameter) {
      if (variable.is_number() || variable.is_boolean()) variable = to_text(variable);
    }
  }
  return parameters;
}

}  // namespace podpool::gateway
