#include "pods/template_reader.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "pods/pod_builder.hpp"
#include "pods/saved_pod.hpp"

namespace podpool {
namespace {

enum class Provenance : std::uint8_t { written, saved };

Provenance provenance_of(const Field& object) {
  const Field metadata = object["metadata"];
  return metadata["uid"] || metadata["resourceVersion"] ? Provenance::saved : Provenance::written;
}

Json read_container(const Field& field) {
  if (!field.is_mapping()) field.fail("must be a container, with a name and an image");
  Json container = field.json();
  container["name"] = field["name"].dns_label();
  for (const char* key : {"command", "args"}) {
    if (field[key]) container[key] = field[key].texts();
  }
  if (field["env"]) container["env"] = read_env_list(field["env"]);
  for (const char* key : {"requests", "limits"}) {
    for (const auto& [name, amount] : field["resources"][key].entries()) {
      container["resources"][key][name] = amount.quantity().text();
    }
  }
  return container;
}

Json read_metadata(const Field& field, Provenance provenance) {
  Json metadata = Json::object();
  if (field["generateName"]) {
    metadata["generateName"] = read_name_prefix(field["generateName"]);
  } else if (field["name"]) {
    metadata["generateName"] = read_name_prefix(field["name"]) + "-";
  }
  if (const auto labels = field["labels"].labels(); !labels.empty()) metadata["labels"] = labels;
  if (const auto notes = field["annotations"].text_map(); !notes.empty())
    metadata["annotations"] = notes;
  if (provenance == Provenance::saved) return metadata;

  field.allow_keys({"name", "generateName", "namespace", "labels", "annotations", "finalizers",
                    "ownerReferences", "creationTimestamp"});
  if (const auto names = field["finalizers"].texts(); !names.empty())
    metadata["finalizers"] = names;
  if (field["namespace"]) metadata["namespace"] = field["namespace"].dns_label();
  for (const Field& owner : field["ownerReferences"].items()) {
    if (owner["controller"].boolean_or(false)) {
      owner["controller"].fail("pods that another controller owns are not members of a pool");
    }
    metadata["ownerReferences"].push_back(owner.json());
  }
  return metadata;
}

/// Of a batch job, or of a Volcano job.
Field template_holder(const Field& job_spec) {
  const auto tasks = job_spec["tasks"].items();
  if (tasks.size() > 1)
    job_spec["tasks"].fail("has several pod templates; copy out the one to use");
  return tasks.empty() ? job_spec : tasks.front();
}

Json read_pod_object(const Field& field, Provenance provenance) {
  field.allow_keys({"apiVersion", "kind", "metadata", "spec", "status"});
  const Field spec = field["spec"];
  Json result{{"metadata", read_metadata(field["metadata"], provenance)}, {"spec", Json::object()}};
  if (spec.is_mapping()) result["spec"] = spec.json();
  result["spec"].erase("containers");
  for (const Field& item : spec["containers"].items())
    result["spec"]["containers"].push_back(read_container(item));
  if (spec["initContainers"]) {
    Json& init = result["spec"]["initContainers"] = Json::array();
    for (const Field& item : spec["initContainers"].items()) init.push_back(read_container(item));
  }
  if (spec["nodeSelector"]) result["spec"]["nodeSelector"] = spec["nodeSelector"].labels();
  if (provenance == Provenance::saved) {
    drop_cluster_additions(result);
  } else if (const Field policy = spec["restartPolicy"];
             policy && policy.one_of({"Never", "OnFailure", "Always"}) == "Always") {
    policy.fail("with Always a retired worker would restart; use Never or OnFailure");
  }
  return result;
}

}  // namespace

Json read_partial_template(const Field& field) {
  return read_pod_object(field, Provenance::written);
}

Json read_template(const Field& field) {
  const std::string kind =
      field["kind"] ? field["kind"].one_of({"Pod", "PodTemplate", "Job"}) : "Pod";
  const Field holder = kind == "Job" ? template_holder(field["spec"]) : field;
  const Field pod = kind == "Pod" ? field : holder["template"];
  // A released PodTemplate must keep its hash, and a cluster ties none to one pod.
  Json result =
      read_pod_object(pod, kind == "PodTemplate" ? Provenance::written : provenance_of(field));
  if (!result["spec"].contains("containers"))
    pod["spec"]["containers"].fail("needs at least one container");
  if (!worker_index(result)) {
    pod["metadata"]["annotations"][default_container_annotation].fail("names no container");
  }
  return result;
}

std::string_view pod_form_of(const Field& field) {
  std::optional<std::string_view> form;
  for (const std::string_view key : {"template", "templateFile", "worker"}) {
    if (!field[key]) continue;
    if (form) field[key].fail(fmt::format("cannot be combined with `{}`", *form));
    form = key;
  }
  if (!form) field.fail("needs one of `template`, `templateFile` and `worker`");
  return *form;
}

Json read_given_template(const Field& field) {
  const Field name = field["templateFile"];
  if (!name) return read_template(field["template"]);
  const Document file = name.value_of(read_input([&] { return Document::load(name.path()); }));
  return read_template(file.root());
}

void require_images(const Json& pod_template, const Field& source) {
  for (const Json& container : pod_template.at("spec").at("containers")) {
    if (text_at(container, "/image").empty()) {
      source.fail(fmt::format("container '{}' needs an `image`", text_at(container, "/name")));
    }
  }
}

}  // namespace podpool
