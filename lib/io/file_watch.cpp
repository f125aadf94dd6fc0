#include "io/file_watch.hpp"

#include <sys/stat.h>

#include <utility>

namespace podpool {

void FileWatch::watch(std::vector<std::filesystem::path> files) {
  if (files == files_) return;
  files_ = std::move(files);
  reported_ = last_seen_ = stamps();
}

bool FileWatch::poll() {
  const std::vector<Stamp> now = stamps();
  const bool steady = std::exchange(last_seen_, now) == now;
  return steady && std::exchange(reported_, now) != now;
}

std::vector<FileWatch::Stamp> FileWatch::stamps() const {
  std::vector<Stamp> result;
  result.reserve(files_.size());
  for (const auto& file : files_) {
    struct stat status{};
    if (::stat(file.c_str(), &status) != 0) status = {};
    result.emplace_back(status.st_ino, status.st_size, status.st_ctim.tv_sec,
                        status.st_ctim.tv_nsec);
  }
  return result;
}

}  // namespace podpool
