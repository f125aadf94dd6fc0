#include "backend/local/command.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "pods/pod_builder.hpp"

namespace podpool {

Result<LocalCommand> local_command(const Json& manifest, const Pod& pod,
                                   const std::string& namespace_name, Environment inherited) {
  const Environment fields{{"metadata.name", pod.name}, {"metadata.namespace", namespace_name},
                           {"metadata.uid", pod.uid},   {"spec.nodeName", pod.node},
                           {"status.podIP", pod.ip},    {"status.hostIP", "127.0.0.1"}};
  const Json& container = worker_container(manifest);
  Environment declared;
  for (const Json& entry : value_at(container, "/env")) {
    const std::string name = text_at(entry, "/name");
    const auto field = fields.find(text_at(entry, "/valueFrom/fieldRef/fieldPath"));
    if (field != fields.end()) {
      declared[name] = field->second;
    } else if (value_at(entry, "/valueFrom").is_null()) {
      declared[name] = expand_variables(text_at(entry, "/value"), declared);
    } else {
      return Error{fmt::format("env {}: the local backend cannot supply this valueFrom", name)};
    }
  }

  LocalCommand command;
  ProcessSpec& process = command.process;
  for (const char* list : {"/command", "/args"}) {
    for (const Json& word : value_at(container, list)) {
      process.argv.push_back(expand_variables(word.get<std::string>(), declared));
    }
  }
  if (process.argv.empty()) return Error{"the worker container has no command"};
  inherited.erase("PODPOOL_TOKEN");
  declared.merge(inherited);
  process.environment = std::move(declared);
  process.working_dir = text_at(container, "/workingDir");
  process.capture_stderr = true;
  if (constexpr auto grace = "/spec/terminationGracePeriodSeconds";
      !value_at(manifest, grace).is_null()) {
    command.grace_period = 1s * std::clamp<std::int64_t>(integer_at(manifest, grace), 0, 86'400);
  }
  if (text_at(container, "/terminationMessagePolicy") == "File") {
    command.output_shows = OutputShows::in_daemons_log;
  }
  return command;
}

}  // namespace podpool
