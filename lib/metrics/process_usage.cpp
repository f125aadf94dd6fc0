#include "metrics/process_usage.hpp"

#include <unistd.h>

#include <ctime>
#include <filesystem>
#include <fstream>

namespace podpool {

ProcessUsage ProcessUsage::measure() {
  double mapped_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  std::error_code ignored;
  const auto files =
      std::distance(std::filesystem::directory_iterator("/proc/self/fd", ignored), {});
  return {.cpu_seconds = static_cast<double>(std::clock()) / CLOCKS_PER_SEC,
          .resident_bytes = resident_pages * static_cast<double>(::sysconf(_SC_PAGESIZE)),
          .open_files = static_cast<double>(files)};
}

}  // namespace podpool
