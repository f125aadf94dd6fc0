#pragma once

#include "kube/access.hpp"

namespace podpool::kube {

/// Merges the files as kubectl does: the first to define a name wins that whole entry.
Result<ClusterAccess> read_kubeconfig(const std::vector<std::filesystem::path>& files,
                                      const AccessOptions& options);

}  // namespace podpool::kube
