#pragma once

#include <map>
#include <string>

#include "pods/pool_spec.hpp"
#include "ports/pod_writer.hpp"

/// What both backends make for a new pod.
namespace podpool {

/// Without the files that it mounts, which each backend keeps in its own way.
Json manifest_for(const PoolSpec& spec, const PodWriter::Creation& creation);

/// New ones, by the name of the file.
std::map<std::string, std::string> make_credential_files(const PoolSpec& scheduler);

}  // namespace podpool
