#pragma once

#include <array>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "pool/worker.hpp"

namespace podpool {

/// A pool's workers, with the counts and orders that a pass needs. Each change keeps them up to
/// date, so that no pass and no status request has to look at every worker.
class Roster {
 public:
  struct Counts {
    int pending = 0;
    int running = 0;
    int terminating = 0;
    int occupying = 0;
    int staying = 0;
    int starting = 0;  // Live, and never yet ready.
    int busy = 0;
    int lost = 0;     // Not leaving yet, but their node has stopped reporting.
    int settled = 0;  // They stay, were ready, and have run for long enough to be trusted.
    int leaving = 0;  // Of those that occupy.
    int stuck_terminating = 0;  // Of those that are terminating.
  };
  /// Lets a mode keep records, counts and orders of its own.
  class Observer {
   public:
    virtual ~Observer() = default;
    /// With -1 before each change, and with 1 after it.
    virtual void index(const Worker& worker, int step) = 0;
    virtual void on_erased(const Worker& worker) = 0;
  };

  struct ByArrival {
    bool operator()(const Worker* a, const Worker* b) const { return a->serial < b->serial; }
  };
  /// Unscheduled, starting, lost; then by rank, the highest first: unready, outdated, idle.
  /// Within each, the newest first.
  struct ByExpendability {
    bool operator()(const Worker* a, const Worker* b) const;
  };
  struct ByFirstSight {
    bool operator()(const Worker* a, const Worker* b) const;
  };
  struct ByDeparture {
    bool operator()(const Worker* a, const Worker* b) const;
  };
  using Queue = std::set<const Worker*, ByArrival>;

  Roster() = default;
  Roster(const Roster&) = delete;
  Roster& operator=(const Roster&) = delete;

  /// Before the first worker is added.
  void set_observer(Observer& observer) { observer_ = &observer; }

  [[nodiscard]] const Worker* find(std::string_view name) const;
  /// The workers that hold this IP or lately did.
  [[nodiscard]] std::vector<const Worker*> at_ip(const std::string& ip) const;
  [[nodiscard]] std::size_t size() const { return workers_.size(); }
  /// Whether some pod exists, in whatever state.
  [[nodiscard]] bool has_pods() const { return workers_.size() > departed_.size(); }
  /// In no particular order.
  [[nodiscard]] std::vector<const Worker*> all() const;

  /// Takes the place of any worker of the same name.
  const Worker& add(Worker worker);
  void erase(const Worker& worker);

  /// The only way to change a worker. Its name and serial must stay.
  template <class Change>
  void edit(const Worker& worker, const Change& change) {
    Worker& entry = workers_.find(worker.pod.name)->second;
    const Ips before = ips_of(entry);
    index(entry, false);
    change(entry);
    index(entry, true);
    // They seldom change, and comparing text makes theirs the dearest index.
    if (before[0] == entry.pod.ip && before[1] == entry.pod.second_ip) return;
    index_ips(entry, before, false);
    index_ips(entry, ips_of(entry), true);
  }

  [[nodiscard]] const Counts& counts() const { return counts_; }
  /// By those that take room, and by those of them that may be live.
  [[nodiscard]] const Resources& requested() const { return requested_; }
  [[nodiscard]] const Resources& requested_by_live() const { return requested_by_live_; }
  /// By those that take room on a node.
  [[nodiscard]] const Resources& requested_on_nodes() const { return requested_on_nodes_; }
  [[nodiscard]] const Queue& leaving() const { return leaving_; }
  /// Those whose drain hook should be ended now.
  [[nodiscard]] const Queue& to_release() const { return to_release_; }
  /// Those that a shrink may take.
  [[nodiscard]] const auto& expendable() const { return expendable_; }
  /// Those to delete whatever the target: retired, succeeded, free to leave, or pending and
  /// outdated.
  [[nodiscard]] const Queue& to_purge() const { return to_purge_; }
  /// In the order in which they failed.
  [[nodiscard]] const auto& failed() const { return failed_; }
  /// Idle workers that were never yet ready, but for those that a gate holds.
  [[nodiscard]] const auto& unstarted() const { return unstarted_; }
  /// Pending workers whose status gives no cause.
  [[nodiscard]] const Queue& unexplained() const { return unexplained_; }
  /// For each message, the number of pending workers that wait with it.
  [[nodiscard]] const std::map<std::string, int>& messages(Reason reason) const {
    return messages_.at(static_cast<std::size_t>(reason));
  }
  [[nodiscard]] int waiting(Reason reason) const {
    return waiting_.at(static_cast<std::size_t>(reason));
  }

  /// The worker with the earliest `deadline_of`, if any has one.
  [[nodiscard]] const Worker* next_due() const;
  [[nodiscard]] static Instant deadline_of(const Worker& worker);

  [[nodiscard]] std::size_t departed_count() const { return departed_.size(); }
  [[nodiscard]] const Worker& longest_departed() const { return **departed_.begin(); }

 private:
  struct ByDeadline {
    bool operator()(const Worker* a, const Worker* b) const;
  };
  struct NameHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  using Ips = std::array<std::string, 2>;

  static Ips ips_of(const Worker& worker) { return {worker.pod.ip, worker.pod.second_ip}; }
  void tally(const Worker& worker, int step);
  void index(const Worker& worker, bool adding);
  void index_ips(const Worker& worker, const Ips& ips, bool adding);

  std::unordered_map<std::string, Worker, NameHash, std::equal_to<>> workers_;
  std::map<std::pair<std::string, std::uint64_t>, const Worker*> by_ip_;
  std::set<const Worker*, ByExpendability> expendable_;
  std::set<const Worker*, ByDeadline> deadlines_;
  std::set<const Worker*, ByDeparture> departed_;
  Queue to_purge_;
  std::set<const Worker*, ByDeparture> failed_;
  std::set<const Worker*, ByFirstSight> unstarted_;
  Queue unexplained_;
  Queue leaving_;
  Queue to_release_;
  std::array<std::map<std::string, int>, reason_names.size()> messages_;
  std::array<int, reason_names.size()> waiting_{};
  Observer* observer_ = nullptr;
  Counts counts_;
  Resources requested_;
  Resources requested_by_live_;
  Resources requested_on_nodes_;
  std::uint64_t next_serial_ = 1;
};

}  // namespace podpool
