#include "backend/new_pods.hpp"

#include <nlohmann/json.hpp>

#include "crypto/certificate.hpp"
#include "pods/hosting.hpp"
#include "pods/pod_builder.hpp"

namespace podpool {

Json manifest_for(const PoolSpec& spec, const PodWriter::Creation& creation) {
  Json pod = worker_manifest(spec, creation.name, creation.block_command, creation.variant);
  offer_variables(pod, creation.variables);
  if (!creation.made_for.empty())
    pod["metadata"]["annotations"][made_for_annotation] = creation.made_for;
  return pod;
}

std::map<std::string, std::string> make_credential_files(const PoolSpec& scheduler) {
  Certificate made = make_certificate(scheduler.pool_name());
  return {{certificate_file, std::move(made.certificate)},
          {certificate_key_file, std::move(made.key)},
          {pool_key_file, make_secret()}};
}

}  // namespace podpool
