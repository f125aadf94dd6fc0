#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ports/backend.hpp"
#include "ports/lease_store.hpp"
#include "sim/world.hpp"

namespace podpool::sim {

/// The chances, in per cent, of what can befall a request, and how slow things are.
struct Faults {
  int throttled = 0;
  int unreachable = 0;
  int lost_request = 0;  // The caller cannot tell these three apart.
  int lost_reply = 0;
  int late_commit = 0;
  Duration connect_time{};
  Duration transit_time = 2ms;
  Duration watch_lag{};
  Instant outage_until;
};

/// What the kubelet does with the pods of one pool.
struct Kubelet {
  bool starts_pods = true;  // Otherwise they stay unscheduled until a test starts them.
  Duration start_time = 1s;
  Duration stop_time = 1s;
  std::optional<Duration> exits_after;
  int exit_code = 1;
};

struct WatchEvent {
  Pod pod;
  bool deleted = false;
};

/// The pods that match one pool's selector, and its stored state.
class ModelPool {
 public:
  using Watcher = std::function<void(const WatchEvent&)>;
  using Watchers = std::vector<std::weak_ptr<Watcher>>;

  /// `all_pools` also hears of every event.
  ModelPool(World& world, std::string name, Watchers& all_pools)
      : world_(world), name_(std::move(name)), all_pools_(all_pools) {}

  WriteResult create(Pod made);
  WriteResult release(const std::string& name);
  WriteResult remove(const PodWriter::Deletion& deletion);
  WriteResult store(const StoredState& replacement);
  WriteResult erase(const std::string& version);

  /// What others do to pods. Each ignores a pod for which it makes no sense.
  void add(Pod pod);
  void edit(const std::string& name, const std::function<void(Pod&)>& change);
  void start(const std::string& name);
  void finish(const std::string& name, int exit_code);
  void evict(const std::string& name);
  void delete_gracefully(const std::string& name) { delete_with_notice(name, std::nullopt); }
  void set_node_lost(const std::string& name, bool lost);
  /// No kubelet will ever remove it.
  void kill_node_of(const std::string& name);
  void vanish(const std::string& name);

  /// Ends when the watcher is destroyed.
  void subscribe(const std::shared_ptr<Watcher>& watcher) { watchers_.push_back(watcher); }

  [[nodiscard]] const std::map<std::string, Pod>& pods() const { return pods_; }
  /// Members only, sorted.
  [[nodiscard]] std::vector<std::string> live() const;
  [[nodiscard]] std::vector<std::string> running() const;

  Kubelet kubelet;
  std::optional<int> quota;
  std::map<std::string, int> nodes_take;  // How many pods of these variants can be scheduled.
  std::map<std::string, int> variant_quota;
  std::optional<Trouble> refuses_deletes;
  std::optional<Trouble> refuses_secrets;
  Resources added_by_admission;
  std::string namespace_name;
  StoredState state;
  Secrets secrets;
  std::string key_digest;  // Of a scheduler whose credentials are stored.
  std::optional<Trouble> cause_in_events;
  int event_reads = 0;
  std::function<void()> on_stored;
  std::function<Result<int>(const std::string& pod)> run_in;  // An error takes the whole timeout.

  int creates_received = 0;
  int deletes_received = 0;
  int stores_received = 0;
  std::vector<std::string> released;
  std::vector<std::string> announcements;

 private:
  [[nodiscard]] int count_of(const std::string& variant, std::optional<Phase> phase) const;
  void delete_with_notice(const std::string& name, std::optional<int> notice_seconds);
  void schedule(const std::string& name);
  void stop_after(Duration delay, const Pod& pod);
  void publish(Pod& pod, bool deleted);
  /// Runs the action only if that very pod is still there.
  void later(Duration delay, const Pod& pod, std::function<void(const std::string&)> action);

  World& world_;
  std::string name_;
  Watchers& all_pools_;
  std::map<std::string, Pod> pods_;
  std::set<std::string> on_dead_nodes_;
  Watchers watchers_;
  int version_ = 0;
  int next_ip_ = 0;
};

/// A create or delete at the moment that it leaves a daemon.
struct SentWrite {
  std::string pool;
  std::string pod;
  std::string told_state;  // The last stored state that this daemon was told of.
  std::optional<std::string> block_command;
  int told_live = 0;  // The pods that it was told are live, less those that it has deleted since.
  WallTime at;
};

struct ModelCluster {
  explicit ModelCluster(World& its_world) : world(its_world) {}

  ModelPool& pool(const std::string& name) {
    return pools.try_emplace(name, world, name, watchers).first->second;
  }
  WriteResult write_lease(const Lease& replacement);

  World& world;
  Faults faults;
  Lease lease;
  int lease_version = 0;
  std::map<std::string, Instant> lease_written_at;  // By the writer's URL.
  ModelPool::Watchers watchers;
  std::map<std::string, ModelPool> pools;
  std::set<std::string> unlistable;  // Namespaces whose stored states cannot be listed.
  std::map<std::string, StoredState> records;
  std::optional<Trouble> refuses_records;
  int record_writes = 0;
  std::function<Fetched(const Fetch&)> serve;

  /// Each returns what to call once the write can no longer land, and whether it did. `answered`
  /// says that its sender will learn so.
  using OnLanded = std::function<void(bool applied, bool answered)>;
  std::function<OnLanded(const SentWrite&)> on_create_sent;
  std::function<OnLanded(const SentWrite&)> on_delete_sent;
  std::function<OnLanded(const SentWrite&)> on_release_sent;
};

}  // namespace podpool::sim
