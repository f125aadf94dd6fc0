#include "pods/presets/dask.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/address.hpp"
#include "base/text.hpp"
#include "pods/pod_builder.hpp"

namespace podpool {
namespace {

std::string scheduler_address(std::string address) {
  if (canonical_ip(address)) address = url_host(address);
  if (address.find("://") == std::string::npos) address.insert(0, "tcp://");
  const auto port = std::string_view(address).substr(address.rfind(':') + 1);
  return is_digits(port) ? address : address + ":8786";
}

}  // namespace

std::vector<std::string> dask_worker_args(std::string scheduler, std::string_view memory_limit) {
  std::vector<std::string> args{"dask", "worker", scheduler_address(std::move(scheduler))};
  args.insert(args.end(), {"--nworkers", "1", "--nthreads", "1", "--host", "$(POD_IP)", "--name",
                           "$(POD_NAME)", "--death-timeout", "60"});
  // Left to itself, a one-thread worker takes only one core's share of the memory.
  if (const auto limit = Quantity::parse(memory_limit)) {
    args.insert(args.end(), {"--memory-limit", std::to_string(limit->units())});
  }
  return args;
}

void bracket_dask_host(PoolSpec& pool) {
  Json pod_template = pool.pod_template.json();
  auto& args = worker_container(pod_template).at("args").get_ref<Json::array_t&>();
  std::ranges::replace(args, Json("$(POD_IP)"), Json("[$(POD_IP)]"));
  pool.pod_template = PodTemplate(pod_template);
}

}  // namespace podpool
