#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace podpool {

/// How long workers took to start, and tasks to run, so that a new scheduler need not find out.
class Timings {
 public:
  static constexpr std::size_t max_kind_bytes = 16;
  static constexpr std::size_t max_kinds_of_an_owner = 256;
  static constexpr std::size_t max_kinds = 10'000;
  static constexpr Duration longest = 24h * 7;

  /// Each kind of task with its mean duration, the least recent first.
  using Tasks = std::vector<std::pair<std::string, Duration>>;

  /// `source` is a profile or a configured pool. No owner's starts crowd out the others'.
  void note_start(const std::string& source, const std::string& owner, Duration start);
  void note_tasks(const std::string& owner, const Tasks& tasks);

  /// The median of the last few.
  [[nodiscard]] std::optional<Duration> start_of(const std::string& source) const;
  [[nodiscard]] Tasks tasks_of(const std::string& owner) const;

  [[nodiscard]] std::string encode() const;
  /// Takes from a record what is not known here, and passes over what it cannot read.
  void add_earlier(std::string_view record);
  [[nodiscard]] bool empty() const { return starts_.empty() && owners_.empty(); }

 private:
  struct Start {
    std::string owner;
    Duration took;
  };
  struct OwnersTasks {
    std::string owner;
    Tasks tasks;
  };

  std::map<std::string, std::vector<Start>> starts_;  // The oldest first.
  std::vector<OwnersTasks> owners_;                   // The least recent first.
};

}  // namespace podpool
