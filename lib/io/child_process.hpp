#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "base/system.hpp"
#include "io/async.hpp"

namespace podpool {

/// A helper process that kills the process groups it was told of when this process ends, however
/// it ends. The kernel's parent-death signal would reach only the first process of each group.
class GroupGuard {
 public:
  static Result<std::shared_ptr<GroupGuard>> start();

  explicit GroupGuard(int pipe) : pipe_(pipe) {}
  GroupGuard(const GroupGuard&) = delete;
  GroupGuard& operator=(const GroupGuard&) = delete;
  ~GroupGuard();

  /// Safe to call between fork and exec.
  void watch(int group) const { tell('+', group); }
  void forget(int group) const { tell('-', group); }

 private:
  void tell(char sign, int group) const;
  int pipe_;
};

struct ProcessSpec {
  std::vector<std::string> argv;  // The program is looked up in `environment`'s PATH.
  Environment environment;
  std::string working_dir;
  bool capture_stderr = false;  // Otherwise it is shared with this process.
  std::shared_ptr<GroupGuard> guard;
};

/// A program in a process group of its own. The group ends with its first process, and is killed
/// if this object is destroyed first.
class ChildProcess {
 public:
  static Result<std::shared_ptr<ChildProcess>> start(const Executor& executor,
                                                     const ProcessSpec& spec);
  virtual ~ChildProcess() = default;

  /// The next piece of output; empty once it has ended.
  virtual Async<std::string> read_output() = 0;

  /// The exit code, or 128 plus the signal that ended it.
  virtual Async<int> wait() = 0;

  virtual void signal_group(int signal) = 0;
};

}  // namespace podpool
