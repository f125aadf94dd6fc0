#include "jobs/volcano_index.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "pods/pod_builder.hpp"

namespace podpool::jobs {
namespace {

constexpr std::string_view reference = "$(JOB_INDEX)";
// A new Volcano overwrites it. Unlike an empty value, it fails a program that wants a number.
constexpr std::string_view no_index = "unknown-before-Volcano-1.9-use-VC_TASK_INDEX";

std::string with_volcanos_variable(std::string_view word) {
  std::string result;
  while (!word.empty()) {
    const bool is_reference = word.starts_with(reference);
    const std::size_t plain = word.starts_with("$$") ? 2 : 1;  // What follows `$$` is only text.
    result += is_reference ? "$(VC_TASK_INDEX)" : word.substr(0, plain);
    word.remove_prefix(is_reference ? reference.size() : plain);
  }
  return result;
}

bool is_shell(std::string_view program) {
  constexpr auto shells = std::to_array<std::string_view>({"sh", "ash", "bash", "dash", "zsh"});
  return std::ranges::count(shells, program.substr(program.rfind('/') + 1)) > 0;
}

/// An image may have no shell, so only a command that names one is started through it.
void export_index_in_shell(Json& container) {
  const bool has_command = !value_at(container, "/command").empty();
  const std::string shell = text_at(container, has_command ? "/command/0" : "/args/0");
  // Arguments go to the image's entrypoint, to which a bare `bash` may be just a word.
  if (!is_shell(shell) || (!has_command && text_at(container, "/args/1") != "-c")) return;
  const Json start{shell, "-c", R"(export JOB_INDEX="$VC_TASK_INDEX"; exec "$@")", shell};
  Json& words = container[has_command ? "command" : "args"];
  words.insert(words.begin(), start.begin(), start.end());
}

}  // namespace

void pass_index_on_any_volcano(Json& pod) {
  pod["metadata"]["annotations"][volcano_index_key] = no_index;
  Json& container = worker_container(pod);
  for (const char* key : {"command", "args"}) {
    if (!container.contains(key) || !container[key].is_array()) continue;
    for (Json& word : container[key]) {
      if (word.is_string()) word = with_volcanos_variable(word.get<std::string>());
    }
  }
  export_index_in_shell(container);
}

bool needs_new_volcano(const Json& pod) {
  if (!value_at(pod, "/metadata/annotations").contains(volcano_index_key)) return false;
  const Json& containers = value_at(pod, "/spec/containers");
  const auto derives_variable = [](const Json& container) {
    const std::string variables = to_text(value_at(container, "/env"));
    return with_volcanos_variable(variables) != variables;
  };
  return to_text(containers).find("VC_TASK_INDEX") == std::string::npos ||
         std::ranges::any_of(containers, derives_variable);
}

}  // namespace podpool::jobs
