#pragma once

#include <string>
#include <string_view>

#include "base/json.hpp"
#include "base/system.hpp"
#include "input/document.hpp"
#include "input/selector.hpp"
#include "pods/worker.hpp"
#include "pool/pod_marks.hpp"

/// The one place where pods are built. A template is `{"metadata": ..., "spec": ...}`.
namespace podpool {

/// The template for a short form. An init script runs in a shell, which then becomes the command.
Json build_template(const WorkerSpec& worker);

/// Adds what the template leaves out: these labels, `generateName`, `restartPolicy: Never`, and
/// POD_NAME and POD_IP for the worker container.
void complete_template(Json& pod_template, const Labels& labels, std::string_view name_prefix);

/// The first container, or the one that the default-container annotation names.
std::optional<std::size_t> worker_index(const Json& pod_template);
Json& worker_container(Json& pod_template);
const Json& worker_container(const Json& pod_template);

/// Sets those that the worker container does not, and before its own, which may refer to them.
void offer_variables(Json& pod, const Environment& variables);
/// Adds the volume, and mounts it in the worker container.
void mount_read_only(Json& pod, Json volume, std::string_view path);

/// Doubles each `$`, so that the text passes the kubelet's `$(VAR)` expansion unchanged.
std::string escape_expansion(std::string_view text);

/// What the kubelet makes of it: `$(NAME)` is replaced where NAME is defined, and `$$` by `$`.
std::string expand_variables(std::string_view text, const Environment& variables);

/// Makes the worker container run `script`, exactly as given, in `shell`.
void set_shell_script(Json& pod_template, std::string_view shell, std::string_view script);

/// Has the kubelet put the end of a failed container's output in its status. No hash includes this.
void keep_last_words(Json& pod_template);

/// The Pod to create from a template.
Json pod_manifest(Json pod_template, std::string_view name);

}  // namespace podpool
