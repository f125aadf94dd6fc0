#include "io/child_process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <boost/asio/as_tuple.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <charconv>
#include <csignal>

// Boost.Process is not used: its API differs in each of the Boost releases that podpool supports.

namespace podpool {
namespace {

constexpr const char* guard_script = R"(
trap '' HUP INT TERM
groups=' '
while read -r sign id; do
  case $sign$groups in
    +*) groups="$groups$id " ;;
    -*" $id "*) groups="${groups%% $id *} ${groups#* $id }" ;;
  esac
done
for id in $groups; do kill -s KILL -- "-$id" 2>/dev/null; done
)";

struct Pipe {
  Pipe() { opened = ::pipe2(ends.data(), O_CLOEXEC) == 0; }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    for (const int end : ends) ::close(end);
  }
  int take(std::size_t end) { return std::exchange(ends.at(end), -1); }

  std::array<int, 2> ends{-1, -1};
  bool opened = false;
};

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// Runs in the child, where only async-signal-safe calls are allowed. Returns on failure.
void become(const ProcessSpec& spec, char** argv, char** variables, int input, int output) {
  ::setsid();
  // From the child, so that no moment is left in which the parent's death would orphan it.
  if (spec.guard) spec.guard->watch(::getpid());
  static_cast<void>(std::signal(SIGPIPE, SIG_DFL));
  const int null = ::open("/dev/null", O_RDWR);
  ::dup2(input < 0 ? null : input, STDIN_FILENO);
  ::dup2(output < 0 ? null : output, STDOUT_FILENO);
  if (spec.capture_stderr) ::dup2(STDOUT_FILENO, STDERR_FILENO);
  // Asio opens sockets without close-on-exec.
  if (::close_range(3, ~0U, CLOSE_RANGE_CLOEXEC) != 0) {
    for (int fd = 3, end = ::getdtablesize(); fd < end; ++fd) ::fcntl(fd, F_SETFD, FD_CLOEXEC);
  }
  if (!spec.working_dir.empty() && ::chdir(spec.working_dir.c_str()) != 0) return;
  environ = variables;
  ::execvp(argv[0], argv);
}

void reap(pid_t pid, int* status = nullptr) {
  while (::waitpid(pid, status, 0) < 0 && errno == EINTR) continue;
}

Result<pid_t> spawn(const ProcessSpec& spec, int input, int output) {
  std::vector<std::string> words = spec.argv;
  std::vector<std::string> settings;
  for (const auto& [name, value] : spec.environment) {
    settings.push_back(fmt::format("{}={}", name, value));
  }
  auto argv = pointers_to(words);
  auto variables = pointers_to(settings);
  const auto failure = [&] {
    const std::string place = spec.working_dir.empty() ? "" : " in " + spec.working_dir;
    return Error{fmt::format("cannot start {}{}: {}", words.front(), place, last_system_error())};
  };

  Pipe report;
  const pid_t pid = report.opened ? ::fork() : -1;
  if (pid < 0) return failure();
  int code = 0;
  if (pid == 0) {
    become(spec, argv.data(), variables.data(), input, output);
    code = errno;
    [[maybe_unused]] const auto written = ::write(report.ends[1], &code, sizeof code);
    ::_exit(127);
  }
  ::close(report.take(1));
  while (::read(report.ends[0], &code, sizeof code) < 0 && errno == EINTR) continue;
  if (code == 0) return pid;
  if (spec.guard) spec.guard->forget(pid);
  reap(pid);
  errno = code;
  return failure();
}

class Child final : public ChildProcess {
 public:
  Child(const Executor& executor, pid_t pid, int output, std::shared_ptr<GroupGuard> guard)
      : pid_(pid), output_(executor, output), exit_(executor), guard_(std::move(guard)) {}
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() override { finish(); }

  bool watch_exit() {
    const auto fd = static_cast<int>(::syscall(SYS_pidfd_open, pid_, 0));
    if (fd >= 0) exit_.assign(fd);
    return fd >= 0;
  }

  Async<std::string> read_output() override {
    std::string chunk(4096, '\0');
    const auto [error, size] =
        co_await output_.async_read_some(asio::buffer(chunk), asio::as_tuple(asio::use_awaitable));
    chunk.resize(size);
    co_return chunk;
  }

  Async<int> wait() override {
    if (!reaped_) co_await exit_.async_wait(exit_.wait_read, asio::use_awaitable);
    finish();
    co_return WIFSIGNALED(status_) ? 128 + WTERMSIG(status_) : WEXITSTATUS(status_);
  }

  void signal_group(int signal) override {
    if (!reaped_) ::kill(-pid_, signal);
  }

 private:
  /// The group is killed before its leader is reaped, while its id cannot yet be reused.
  void finish() {
    if (std::exchange(reaped_, true)) return;
    ::kill(-pid_, SIGKILL);
    if (guard_) guard_->forget(pid_);
    reap(pid_, &status_);
  }

  pid_t pid_;
  asio::posix::stream_descriptor output_;
  asio::posix::stream_descriptor exit_;
  std::shared_ptr<GroupGuard> guard_;
  int status_ = 0;
  bool reaped_ = false;
};

}  // namespace

Result<std::shared_ptr<GroupGuard>> GroupGuard::start() {
  Pipe orders;
  if (!orders.opened) return Error{"cannot open a pipe: " + last_system_error()};
  const ProcessSpec spec{.argv = {"/bin/sh", "-c", guard_script}, .capture_stderr = true};
  if (const auto pid = spawn(spec, orders.ends[0], -1); !pid) return pid.error();
  return std::make_shared<GroupGuard>(orders.take(1));
}

GroupGuard::~GroupGuard() { ::close(pipe_); }

void GroupGuard::tell(char sign, int group) const {
  std::array<char, 16> line{sign, ' '};
  char* end = std::to_chars(&line[2], &line.back(), group).ptr;
  *end++ = '\n';
  const auto size = static_cast<std::size_t>(end - line.data());
  while (::write(pipe_, line.data(), size) < 0 && errno == EINTR) continue;
}

Result<std::shared_ptr<ChildProcess>> ChildProcess::start(const Executor& executor,
                                                          const ProcessSpec& spec) {
  Pipe output;
  if (!output.opened) return Error{"cannot open a pipe: " + last_system_error()};
  const auto pid = spawn(spec, -1, output.ends[1]);
  if (!pid) return pid.error();
  auto child = std::make_shared<Child>(executor, *pid, output.take(0), spec.guard);
  if (!child->watch_exit()) return Error{"cannot watch a child process: " + last_system_error()};
  return std::shared_ptr<ChildProcess>(std::move(child));
}

}  // namespace podpool
