#include "backend/local/backend.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <boost/asio/post.hpp>
#include <csignal>
#include <nlohmann/json.hpp>

#include "backend/http/fetchers.hpp"
#include "backend/local/credential_folder.hpp"
#include "backend/local/record_file.hpp"
#include "backend/local/state_file.hpp"
#include "backend/local/workers.hpp"
#include "backend/new_pods.hpp"
#include "base/lifetime.hpp"
#include "base/text.hpp"
#include "io/pending.hpp"
#include "pods/hosting.hpp"
#include "pods/secrets.hpp"
#include "pool/pod_marks.hpp"

namespace podpool {
namespace {

/// What the pools of one daemon share.
struct Machine {
  EventLoop& loop;
  std::filesystem::path state_dir;
  std::shared_ptr<GroupGuard> guard;
  Environment environment = process_environment();
  std::uint64_t next_address = loop.random();

  /// Counting on from a random start keeps addresses apart, between daemons too.
  std::string take_address() {
    const std::uint64_t n = next_address++;
    return fmt::format("127.{}.{}.{}", 1 + n / 254 / 256 % 254, n / 254 % 256, 1 + n % 254);
  }
};

class LocalFeed final : public PodFeed {
 public:
  LocalFeed(EventLoop& loop, LocalWorkers& workers, PodListener& listener,
            std::function<void()> forget_pool)
      : workers_(workers), forget_pool_(std::move(forget_pool)) {
    asio::post(loop.executor(),
               lifetime_.guard([&workers, &listener] { workers.set_listener(&listener); }));
  }
  LocalFeed(const LocalFeed&) = delete;
  LocalFeed& operator=(const LocalFeed&) = delete;
  ~LocalFeed() override {
    workers_.set_listener(nullptr);
    if (ended_) forget_pool_();
  }

  void on_pool_ended() override { ended_ = true; }

 private:
  LocalWorkers& workers_;
  std::function<void()> forget_pool_;
  bool ended_ = false;
  Lifetime lifetime_;
};

/// The log line that the controller writes is all there is to tell.
class NoEvents final : public EventSink {
 public:
  void announce(std::string_view /*reason*/, const std::string& /*message*/) override {}
};

Async<> discard_output(std::shared_ptr<ChildProcess> child) {
  for (bool more = true; more;) {
    const std::string piece = co_await child->read_output();
    more = !piece.empty();
  }
}

Async<Result<int>> exit_code_of(Result<std::shared_ptr<ChildProcess>> child, Duration timeout) {
  if (!child) co_return child.error();
  const Executor executor = co_await asio::this_coro::executor;
  const Pending<int> end;
  TaskGroup tasks(executor);
  tasks.spawn(discard_output(*child));
  tasks.spawn(deliver((*child)->wait(), end.callback()));
  const auto exit_code = co_await end.take_by(real_now() + timeout);
  if (exit_code) co_return *exit_code;
  (*child)->signal_group(SIGKILL);
  co_await end.take_by(real_now() + 1s);
  co_return Error{"the command did not end"};
}

class LocalReader final : public PodReader {
 public:
  LocalReader(EventLoop& loop, const LocalWorkers& workers)
      : loop_(loop), workers_(workers), tasks_(loop.executor()) {}

  /// A process is never pending.
  void find_cause(const Pod& /*pod*/, std::function<void(std::optional<Trouble>)> done) override {
    asio::post(loop_.executor(), lifetime_.guard([done] { done(std::nullopt); }));
  }

  void read_log(const Pod& pod, const LogQuery& query, std::function<void(Log)> done) override {
    asio::post(loop_.executor(),
               lifetime_.guard([done, log = workers_.log_of(pod.name, query)] { done(log); }));
  }

  void run(const Pod& pod, const std::vector<std::string>& command, Duration timeout,
           std::function<void(Result<int>)> done) override {
    tasks_.spawn(deliver(exit_code_of(workers_.start_beside(pod.name, command), timeout),
                         lifetime_.guard(std::move(done))));
  }

 private:
  EventLoop& loop_;
  const LocalWorkers& workers_;
  Lifetime lifetime_;
  TaskGroup tasks_;
};

class LocalWriter final : public PodWriter {
 public:
  LocalWriter(Machine& machine, LocalWorkers& workers, const PoolSpec& spec)
      : machine_(machine), workers_(workers), spec_(spec) {}

  void create(Creation creation, Permit permit, OnWritten done) override {
    later([=, this] { done(permit() ? start(creation) : WriteResult{WriteOutcome::withdrawn}); });
  }

  void dry_run(Creation creation, std::function<void(Result<Resources, Trouble>)> done) override {
    later([=, this] { done(spec_.requests_of(creation.variant)); });
  }

  void remove(Deletion deletion, Permit permit, OnWritten done) override {
    later([=, this] {
      if (!permit()) return done({WriteOutcome::withdrawn});
      const Pod* pod = workers_.find(deletion.name);
      if (pod != nullptr && pod->uid == deletion.uid) workers_.stop(deletion.name);
      done({});
    });
  }

  /// A process has no drain hook.
  void release(const Pod& /*pod*/, Permit /*permit*/, OnWritten done) override {
    later([done] { done({}); });
  }

  void look_up(const std::string& name, std::function<void(Lookup)> done) override {
    later([=, this] { done(workers_.find(name) != nullptr ? Lookup::present : Lookup::absent); });
  }

 private:
  WriteResult start(const Creation& creation) {
    if (workers_.find(creation.name) != nullptr) return {WriteOutcome::conflict};
    Json manifest = manifest_for(spec_, creation);
    point_to_hosting_files(manifest, spec_, credentials_folder_of(machine_.state_dir, spec_),
                           package_path_in(machine_.state_dir));
    const auto secrets = secrets_folder_of(state_file_of(machine_.state_dir, spec_.pool_name()));
    point_to_secrets(manifest, spec_, secrets);
    auto inherited = has_secret_variables(spec_) ? read_stored_variables(secrets) : Environment();
    if (inherited) inherited->insert(machine_.environment.begin(), machine_.environment.end());
    const Json& annotations = manifest.at("metadata").at("annotations");
    const Pod pod{.name = creation.name,
                  .uid = fmt::format("{:016x}", machine_.loop.random()),
                  .ip = machine_.take_address(),
                  .node = "local",
                  .variant = annotations.value(variant_annotation, ""),
                  .created = machine_.loop.wall_time(),
                  .template_hash = spec_.policy.hash_of(creation.variant),
                  .made_for = creation.made_for.empty() ? 0 : stable_hash(creation.made_for),
                  .requests = spec_.requests_of(creation.variant)};
    auto command = inherited ? local_command(manifest, pod, spec_.namespace_name, *inherited)
                             : inherited.error();
    if (command) command->process.guard = machine_.guard;
    if (command && has_secret_variables(spec_)) command->output_shows = OutputShows::nowhere;
    const auto started = command ? workers_.start(pod, *command) : command.error();
    if (started) return {.id = pod.uid};
    return {.outcome = WriteOutcome::refused,
            .trouble = {Reason::container_config, started.error().message}};
  }

  void later(std::function<void()> action) {
    asio::post(machine_.loop.executor(), lifetime_.guard(std::move(action)));
  }

  Machine& machine_;
  LocalWorkers& workers_;
  const PoolSpec& spec_;
  Lifetime lifetime_;
};

class Processes final : public LocalBackend {
 public:
  Processes(Machine machine, int lock) : machine_(std::move(machine)), lock_(lock) {}
  Processes(const Processes&) = delete;
  Processes& operator=(const Processes&) = delete;
  ~Processes() override { ::close(lock_); }

  std::unique_ptr<PodFeed> open_feed(const PoolSpec& spec, PodListener& listener) override {
    return std::make_unique<LocalFeed>(machine_.loop, workers_of(spec), listener,
                                       [this, name = spec.name] { pools_.erase(name); });
  }

  std::unique_ptr<PodReader> open_reader(const PoolSpec& spec) override {
    return std::make_unique<LocalReader>(machine_.loop, workers_of(spec));
  }

  std::unique_ptr<PodWriter> open_writer(const PoolSpec& spec) override {
    return std::make_unique<LocalWriter>(machine_, workers_of(spec), spec);
  }

  std::unique_ptr<StateStore> open_store(const PoolSpec& spec) override {
    return std::make_unique<StateFile>(machine_.loop, state_file_of(machine_.state_dir, spec.name));
  }

  std::unique_ptr<CredentialStore> open_credentials(const PoolSpec& scheduler) override {
    return std::make_unique<CredentialFolder>(machine_.loop, machine_.state_dir, scheduler);
  }

  std::unique_ptr<EventSink> open_events(const PoolSpec& /*spec*/) override {
    return std::make_unique<NoEvents>();
  }

  std::unique_ptr<Fetcher> open_fetcher() override { return fetchers_.open(); }

  std::unique_ptr<PoolRegistry> open_registry() override {
    return std::make_unique<StateFolder>(machine_.loop, machine_.state_dir);
  }

  std::unique_ptr<RecordStore> open_record(const RecordName& name) override {
    return std::make_unique<RecordFile>(machine_.loop, machine_.state_dir, name.name);
  }

  Async<> stop_workers(Instant deadline) override {
    for (auto& entry : pools_) entry.second.stop_all();
    const auto is_empty = [](const auto& entry) { return entry.second.empty(); };
    const auto stopped = [&] { return std::ranges::all_of(pools_, is_empty); };
    co_await poll_until(stopped, deadline);
  }

 private:
  LocalWorkers& workers_of(const PoolSpec& spec) {
    return pools_.try_emplace(spec.name, machine_.loop, spec.name).first->second;
  }

  Machine machine_;
  int lock_;
  HttpFetchers fetchers_{machine_.loop.executor()};
  std::map<std::string, LocalWorkers> pools_;  // They outlast a pool's place in the configuration.
};

}  // namespace

Result<std::unique_ptr<LocalBackend>> LocalBackend::create(EventLoop& loop,
                                                           const std::filesystem::path& state_dir) {
  auto guard = GroupGuard::start();
  if (!guard) return guard.error();
  std::error_code ignored;  // Opening the folder tells.
  std::filesystem::create_directories(state_dir, ignored);
  const int lock = ::open(state_dir.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (lock < 0) {
    return Error{fmt::format("cannot keep state in {}: {}; choose another `stateDir`",
                             state_dir.string(),
                             ignored ? ignored.message() : last_system_error())};
  }
  auto backend = std::make_unique<Processes>(Machine{loop, state_dir, std::move(*guard)}, lock);
  if (::flock(lock, LOCK_EX | LOCK_NB) != 0) {
    return Error{fmt::format("another podpool keeps its state in {}; stop it, or set `stateDir`",
                             state_dir.string())};
  }
  return std::unique_ptr<LocalBackend>(std::move(backend));
}

}  // namespace podpool
