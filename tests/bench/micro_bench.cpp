// Measurements that need no cluster.
//   micro_bench decode POD.json      one pod's decoding, beside a plain nlohmann parse
//   micro_bench model POOLS WORKERS  each pool up to WORKERS and back, on the model cluster
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/log.hpp"
#include "base/system.hpp"
#include "kube/pod_decoder.hpp"
#include "metrics/process_usage.hpp"
#include "sim/model_backend.hpp"

namespace podpool {
namespace {

double cpu_seconds_for(const std::function<void()>& work) {
  const double before = ProcessUsage::measure().cpu_seconds;
  work();
  return ProcessUsage::measure().cpu_seconds - before;
}

double peak_kib() {
  const std::string status = *read_file("/proc/self/status");
  constexpr std::string_view key = "VmHWM:";
  return std::stod(status.substr(status.find(key) + key.size()));
}

bool decode(const std::string& path) {
  constexpr int rounds = 20'000;
  const auto text = read_file(path);
  if (!text) return false;
  int running = 0;
  const auto micros_each = [&](const std::function<bool()>& is_running) {
    return 1e6 / rounds * cpu_seconds_for([&] {
             for (int i = 0; i < rounds; ++i) running += is_running() ? 1 : 0;
           });
  };
  const double ours =
      micros_each([&] { return kube::decode_pod(*text, nullptr)->phase == Phase::running; });
  const double tree =
      micros_each([&] { return Json::parse(*text)["status"]["phase"] == "Running"; });
  fmt::print("\nDecoding a pod of {} bytes: {:.1f} us; parsing it with nlohmann: {:.1f} us\n",
             text->size(), ours, tree);
  return running == 2 * rounds;
}

bool model(int pool_count, int workers) {
  log::set_level(log::Level::off);
  const double resident_before = ProcessUsage::measure().resident_bytes / 1024;
  sim::World world(1);
  sim::ModelCluster cluster(world);
  std::vector<PoolSpec> specs;
  specs.reserve(static_cast<std::size_t>(pool_count));
  for (int i = 0; i < pool_count; ++i) {
    specs.push_back(sim::model_spec(fmt::format("pool-{}", i), {.max = workers}));
  }
  sim::ModelDaemon daemon(cluster, {specs});
  bool reached = true;
  const double seconds = cpu_seconds_for([&] {
    daemon.instance.lead_alone();
    for (const int target : {workers, 0}) {
      for (const auto& entry : daemon.instance.pools()) {
        daemon.find<ReplicasController>(entry.first)
            ->scale({.target = target}, [](const auto& /*outcome*/) {});
      }
      world.run_for(5min);
      for (const auto& entry : cluster.pools) {
        reached = reached && std::ssize(entry.second.running()) == target;
      }
    }
  });
  const double total = 1.0 * pool_count * workers;
  fmt::print(
      "{:4} pools of {:6}: {:5.2f} s, {:5.1f} us and {:.2f} KiB a worker, the model included\n",
      pool_count, workers, seconds, seconds / total * 1e6, (peak_kib() - resident_before) / total);
  return reached;
}

}  // namespace
}  // namespace podpool

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const bool sound = words.at(0) == "decode"
                         ? podpool::decode(words.at(1))
                         : podpool::model(std::stoi(words.at(1)), std::stoi(words.at(2)));
  return sound ? 0 : 1;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 2;
}
