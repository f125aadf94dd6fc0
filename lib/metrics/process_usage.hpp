#pragma once

namespace podpool {

/// What this process uses, as Linux reports it.
struct ProcessUsage {
  double cpu_seconds = 0;
  double resident_bytes = 0;
  double open_files = 0;

  static ProcessUsage measure();
};

}  // namespace podpool
