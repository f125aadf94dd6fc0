#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "pool/pod.hpp"

namespace podpool {

/// With timestamps, this line comes before a purged worker's last words, which have none.
inline constexpr std::string_view last_words_heading =
    "podpool: the pod is gone; its last words were\n";

struct LogQuery {
  static constexpr std::size_t max_bytes = 2U << 20U;

  std::int64_t tail = 1000;
  std::optional<WallTime> since;  // From this whole second.
  bool timestamps = false;        // Before each line, as the kubelet writes them.
};

/// Finds out what the feed does not say of one pool's pods.
class PodReader {
 public:
  using Log = Result<std::string, Trouble>;

  virtual ~PodReader() = default;

  /// Why it is pending, if anyone has said.
  virtual void find_cause(const Pod& pod, std::function<void(std::optional<Trouble>)> done) = 0;
  /// Of the worker container, and at most `max_bytes`. Empty if it has not started.
  virtual void read_log(const Pod& pod, const LogQuery& query, std::function<void(Log)> done) = 0;
  /// Runs a command in the worker container, and gives its exit code.
  virtual void run(const Pod& pod, const std::vector<std::string>& command, Duration timeout,
                   std::function<void(Result<int>)> done) = 0;
};

}  // namespace podpool
