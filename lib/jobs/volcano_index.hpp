#pragma once

#include <string_view>

#include "base/json.hpp"

/// JOB_INDEX under Volcano. From 1.9 it is in an annotation of each pod. Before, it is only in
/// VC_TASK_INDEX, which comes last among the variables: a command can refer to it, no variable can.
namespace podpool::jobs {

/// An annotation, and also a label.
inline constexpr std::string_view volcano_index_key = "volcano.sh/task-index";

/// Hands the index over through the command too, where that needs nothing new of the image.
void pass_index_on_any_volcano(Json& pod);

/// Whether these pods may need JOB_INDEX, and would lack it under an old Volcano.
bool needs_new_volcano(const Json& pod);

}  // namespace podpool::jobs
