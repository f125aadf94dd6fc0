#pragma once

#include <cstdint>
#include <filesystem>
#include <tuple>
#include <vector>

namespace podpool {

/// Notices changes to a few files by polling. Unlike inotify, that also sees the swap of a
/// symbolic link by which a mounted ConfigMap or Secret is updated.
class FileWatch {
 public:
  /// Files that were watched before keep their history, so that no change is missed.
  void watch(std::vector<std::filesystem::path> files);

  /// True once per change, and only when it has stood since the last poll: a file that is still
  /// being written could be valid and yet not whole.
  bool poll();

  /// Whether every change so far has been reported.
  [[nodiscard]] bool settled() const { return stamps() == reported_; }

 private:
  using Stamp = std::tuple<std::uint64_t, std::int64_t, std::int64_t, std::int64_t>;
  [[nodiscard]] std::vector<Stamp> stamps() const;

  std::vector<std::filesystem::path> files_;
  std::vector<Stamp> reported_;
  std::vector<Stamp> last_seen_;
};

}  // namespace podpool
