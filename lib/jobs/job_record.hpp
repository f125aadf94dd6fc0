#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "config/job_spec.hpp"

namespace podpool::jobs {

inline constexpr std::string_view job_template_label = "podpool/job-template";
// A key is any text, so it is kept out of labels and selectors.
inline constexpr std::string_view job_key_annotation = "podpool/job-key";
inline constexpr std::string_view job_input_annotation = "podpool/job-input";

enum class JobState : std::uint8_t { running, pending, succeeded, failed };

inline std::string_view name_of(JobState state) {
  constexpr auto names =
      std::to_array<std::string_view>({"running", "pending", "succeeded", "failed"});
  return names.at(static_cast<std::size_t>(state));
}

struct JobAddress {
  Engine engine = Engine::batch;
  std::string namespace_name;
  std::string name;
  std::string other_name;  // What it is called if it was made with, or without, an index.
};

/// What podpool reads of a job of either engine, whoever made it.
struct JobRecord {
  JobAddress address;
  std::string uid;
  WallTime created;
  JobState state = JobState::pending;
  std::string reason;  // The engine's own word, where it says more than the state.
  std::string message;
  bool deleting = false;
  std::int64_t replicas = 1;
  std::string container;     // The one that does the work, whatever is injected beside it.
  bool has_helpers = false;  // Its template has other containers, which may be worth waiting for.
  bool needs_new_volcano = false;  // For JOB_INDEX.
  std::string template_name;       // These three are empty unless podpool submitted it.
  std::string key;
  std::string input_hash;

  [[nodiscard]] bool finished() const {
    return state == JobState::succeeded || state == JobState::failed;
  }
  /// Selects its pods.
  [[nodiscard]] std::string pod_selector() const;
};

JobRecord read_job_record(Engine engine, const Json& object);

Json to_json(const JobRecord& job);
Json to_json(const std::vector<JobRecord>& jobs);

struct JobGroup {
  std::string_view title;  // "running", "pending" or "finished".
  std::vector<JobRecord> jobs;
  std::size_t omitted = 0;
};

/// Running, pending and, if wanted, finished jobs: each group newest first, and cut to `head`.
std::vector<JobGroup> group_jobs(std::vector<JobRecord> jobs, bool with_finished,
                                 std::optional<std::size_t> head);

/// The groups' jobs, one group after another.
std::vector<JobRecord> flatten(const std::vector<JobGroup>& groups);

}  // namespace podpool::jobs
