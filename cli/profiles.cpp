// `profiles`, `create` and `delete`.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/system.hpp"
#include "base/text.hpp"
#include "cli/daemon_client.hpp"

namespace podpool::cli {
namespace {

constexpr Duration deletion_patience = 10min;
constexpr Duration deletion_poll = 200ms;

/// Of a profile, or of a pool's status.
std::string describe_end(const Json& json) {
  const auto idle = integer_at(json, "/idleTimeoutSeconds");
  return fmt::format("deleted after {} with no call{}{}",
                     format_age(1s * integer_at(json, "/expireAfterSeconds")),
                     json.contains("demand") ? " and no demand" : "",
                     idle == 0 ? "" : fmt::format(" or {} with no work", format_age(1s * idle)));
}

std::string describe_profile(const Json& profile) {
  std::string text = fmt::format("{}: up to {} pods, {}\n", printable(text_at(profile, "/name")),
                                 integer_at(profile, "/max"), describe_end(profile));
  if (const std::string about = text_at(profile, "/description"); !about.empty()) {
    text += "  " + printable(about) + "\n";
  }
  std::vector<Row> rows{{"  PARAMETER", "DEFAULT", "ALLOWED", "ABOUT"}};
  for (const auto& [name, parameter] : value_at(profile, "/parameters").items()) {
    const Json& fallback = value_at(parameter, "/default");
    std::string shown = fallback.is_string() ? text_at(fallback, "") : to_text(fallback);
    if (fallback.is_null()) shown = "(required)";
    if (const std::string from = text_at(parameter, "/defaultFrom"); !from.empty())
      shown = fmt::format("${}, or else {}", from, shown);
    rows.push_back(
        {"  " + name, shown, text_at(parameter, "/allowed"), text_at(parameter, "/description")});
    for (const auto& [choice, about] : value_at(parameter, "/choiceDescriptions").items()) {
      rows.push_back({"", "", "  " + choice, text_at(about, "")});
    }
  }
  return rows.size() == 1 ? text : text + format_table(rows);
}

Async<int> show_profiles(DaemonClient client, ProfilesOptions options) {
  const auto answer = co_await client.call("GET", "/profiles", "");
  if (!answer) co_return answer.error().report();
  std::string text;
  for (const Json& profile : value_at(*answer, "/profiles")) {
    text += (text.empty() ? "" : "\n") + describe_profile(profile);
  }
  if (text.empty()) text = "No profiles.\n";
  print(options.output.json() ? to_text(*answer, 2) + "\n" : text);
  co_return exit_done;
}

/// `declared` is the profile's `parameters`, as the daemon lists them.
Result<Json> parameters_for(const CreateOptions& options, const Json& declared) {
  const Environment environment = process_environment();
  Json parameters = Json::object();
  std::string env_parameter;
  for (const auto& [name, parameter] : declared.items()) {
    if (text_at(parameter, "/type") == "env") env_parameter = name;
    const std::string value = variable(environment, text_at(parameter, "/defaultFrom"));
    if (!value.empty()) parameters[name] = value;
  }
  for (const std::string& setting : options.settings) {
    const auto equals = setting.find('=');
    if (equals == std::string::npos) return Error{"--set: must be like KEY=VALUE"};
    const std::string name = setting.substr(0, equals);
    if (name == env_parameter)
      return Error{fmt::format("--set: give the variables of '{}' with --env", name)};
    parameters[name] = setting.substr(equals + 1);
  }
  for (const std::string& given : options.variables) {
    if (env_parameter.empty())
      return Error{"--env: this profile takes no variables; see `podpool profiles`"};
    const auto equals = given.find('=');
    const std::string name = given.substr(0, equals);
    if (equals == std::string::npos && !environment.contains(name))
      return Error{"--env: a variable with no value is not set in this shell"};
    parameters[env_parameter][name] =
        equals == std::string::npos ? environment.at(name) : given.substr(equals + 1);
  }
  return parameters;
}

Async<int> make_pool(DaemonClient client, CreateOptions options) {
  const auto listed = co_await client.call("GET", "/profiles", "");
  if (!listed) co_return listed.error().report();
  Json declared = Json::object();
  for (const Json& profile : value_at(*listed, "/profiles")) {
    if (text_at(profile, "/name") == options.profile) declared = value_at(profile, "/parameters");
  }
  const auto parameters = parameters_for(options, declared);
  if (!parameters) co_return fail(exit_usage, parameters.error().message);
  Json request;
  request["profile"] = options.profile;
  request["parameters"] = *parameters;
  const auto answer = co_await client.call("PUT", pool_path(options.pool), to_text(request));
  if (!answer) co_return answer.error().report();
  print(options.output.json()
            ? to_text(*answer, 2) + "\n"
            : fmt::format("Pool {} is ready. It is {}.\n", options.pool, describe_end(*answer)));
  co_return exit_done;
}

Async<int> remove_pool(DaemonClient client, DeleteOptions options) {
  const std::string path = pool_path(options.pool);
  auto answer = co_await client.call("DELETE", path, "");
  if (!answer) co_return answer.error().report();
  const Instant deadline = real_now() + deletion_patience;
  while (options.wait) {
    answer = co_await client.call("GET", path, "");
    // One that is not being deleted is a new pool of the same name.
    if (answer ? value_at(*answer, "/deleting") != true : answer.error().status == 404) break;
    if (!answer && !answer.error().is_transient()) co_return answer.error().report();
    if (real_now() > deadline) {
      co_return fail(exit_failed, "the pool is still being deleted; `podpool status` shows it");
    }
    co_await sleep_for(deletion_poll);
  }
  print(fmt::format("Pool {} is {}deleted.\n", options.pool, options.wait ? "" : "being "));
  co_return exit_done;
}

}  // namespace

int list_profiles(const ProfilesOptions& options) { return with_daemon(options, show_profiles); }
int create_pool(const CreateOptions& options) { return with_daemon(options, make_pool); }
int delete_pool(const DeleteOptions& options) { return with_daemon(options, remove_pool); }

}  // namespace podpool::cli
