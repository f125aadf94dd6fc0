#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "input/document.hpp"
#include "pods/worker.hpp"

namespace podpool {

enum class Engine : std::uint8_t { batch, volcano };
inline constexpr std::array all_engines{Engine::batch, Engine::volcano};

inline std::string_view name_of(Engine engine) {
  return engine == Engine::batch ? "batch" : "volcano";
}

/// What Volcano restarts when a pod fails: every pod, or that one.
enum class RetryPolicy : std::uint8_t { application, replica };

inline constexpr std::int64_t max_job_items = 1'000'000'000'000;

/// A job's template: everything but the key and the number of items.
struct JobSpec {
  struct Memory {
    Quantity base;
    Quantity per_item;
  };

  std::string name;
  std::string namespace_name;  // Empty if a job file names none.
  Engine engine = Engine::batch;
  std::string name_prefix;
  WorkerSpec worker;
  std::shared_ptr<const Json> pod_template;  // If set, it takes the place of `worker`.
  std::optional<Memory> memory;
  std::optional<Duration> deadline;
  Duration ttl_after_finished = 24h;
  int replicas = 1;
  int retries = 3;
  std::string priority_class;
  std::string queue = "default";  // These three are Volcano's.
  int min_available = 1;
  RetryPolicy retry_policy = RetryPolicy::application;
};

inline constexpr int max_job_replicas = 10'000;

/// Volcano names pods JOB-TASK-INDEX, and they too must fit a label.
inline constexpr std::string_view volcano_task_name = "worker";
std::size_t max_job_name_length(Engine engine);

/// What a name must have room for after its prefix: a letter, two dashes and this many digits.
inline constexpr std::size_t job_hash_digits = 12;

/// These throw InputError.
JobSpec read_job(const std::string& name, const Field& field);
std::vector<JobSpec> read_jobs(const Field& field, const std::string& default_namespace);

/// A file that is one job, or a configuration with `jobs`, of which `wanted` picks one.
Result<JobSpec> load_job(const std::filesystem::path& path, const std::string& wanted);

}  // namespace podpool
