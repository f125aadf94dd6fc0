#pragma once

#include <string_view>

#include "base/json.hpp"
#include "input/document.hpp"

/// Pod templates as users write them. All of these throw InputError.
namespace podpool {

/// Bare, or within a Pod, a PodTemplate or a Job, which may have been saved from a cluster.
Json read_template(const Field& field);
/// A part of one, to be laid over another.
Json read_partial_template(const Field& field);

/// Which of `template`, `templateFile` and `worker` describes the pod of a pool, a job or a run.
std::string_view pod_form_of(const Field& field);
/// Its `template`, or the one in its `templateFile`.
Json read_given_template(const Field& field);

/// Blames `source` if a container has no image.
void require_images(const Json& pod_template, const Field& source);

}  // namespace podpool
