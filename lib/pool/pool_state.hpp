#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pool/allowance.hpp"
#include "pool/cause_lookup.hpp"
#include "pool/crash_loop.hpp"
#include "pool/failure_streak.hpp"
#include "pool/intent.hpp"
#include "pool/launches.hpp"
#include "pool/pacer.hpp"
#include "pool/policy.hpp"
#include "pool/roster.hpp"

namespace podpool {

/// The time and the luck that go with an event.
struct Moment {
  Instant now;
  WallTime wall;
  std::uint64_t random = 0;
};

struct Failure {
  std::string name;
  std::string reason;
  std::string message;
  std::optional<int> exit_code;
  WallTime time;

  /// "Error, exit code 1: " and the last line of the message.
  [[nodiscard]] std::string cause() const;
};

/// What an event did to a worker that is worth a log line or a metric.
struct Milestones {
  std::optional<Duration> startup_time;
  std::optional<Failure> failure;
};

/// A pod to make.
struct Creation {
  enum class Purpose : std::uint8_t {
    fill,
    probe,  // It is one more than the target, to see whether a better variant has room.
    scheduler,
  };

  std::string name;      // Empty for a new worker, whose name is yet to be drawn.
  std::string block_id;  // Empty for a worker.
  std::uint8_t variant = 0;
  Purpose purpose = Purpose::fill;
};

/// What is known of one pool's pods. Events change it; planners and the status only read it.
/// It is all that a blocks pool needs. A replicas pool adds to it.
class PoolState {
 public:
  explicit PoolState(PoolPolicy policy) : policy_(std::move(policy)) {}
  virtual ~PoolState() = default;

  virtual void set_policy(const PoolPolicy& policy, Instant now);
  void set_allowance(Allowance allowance) { allowance_ = std::move(allowance); }

  void on_list_started(Instant now);
  Milestones on_pod_listed(Pod pod, const Moment& at);
  void on_list_finished(const Moment& at);
  Milestones on_pod_changed(Pod pod, const Moment& at);
  Milestones on_pod_gone(Pod pod, const Moment& at);

  virtual Pacer::Ticket on_create_sent(const Creation& creation, Instant now);
  virtual void on_create_reply(const Creation& creation, Pacer::Ticket ticket,
                               const WriteResult& result, const Moment& at);
  /// Returns the name of the overdue create to ask for.
  std::string on_lookup_sent() { return launches_.on_lookup_sent(); }
  void on_lookup_reply(Lookup found, Instant now);
  Pacer::Ticket on_delete_sent(const Worker& worker, DeleteReason reason, Instant now);
  Milestones on_delete_reply(const std::string& name, const std::string& uid, Pacer::Ticket ticket,
                             const WriteResult& result, const Moment& at);
  void on_stopped_by_kubelet(const Worker& worker);
  void on_release_sent(const Worker& worker);
  void on_release_reply(const std::string& name, const std::string& uid, const WriteResult& result,
                        Instant now);

  /// Lets time pass: ends pauses, and forgets what is old.
  virtual void advance(const Moment& at);
  /// When `advance` next has something to do.
  [[nodiscard]] virtual Instant next_deadline() const;

  [[nodiscard]] const PoolPolicy& policy() const { return policy_; }
  [[nodiscard]] const Allowance& allowance() const { return allowance_; }
  [[nodiscard]] int within_share(int pods) const {
    return std::min(pods, allowance_.share.value_or(pods));
  }
  [[nodiscard]] bool view_is_whole() const { return view_ == View::whole; }
  [[nodiscard]] bool listed() const { return view_ != View::unlisted; }

  /// The pods that may be live, with those that the watch has yet to show.
  [[nodiscard]] int committed() const { return roster_.counts().occupying + launches_.size(); }
  /// After this, no create whose reply was lost can still leave a pod.
  [[nodiscard]] Instant doubt_ends_at() const { return doubt_ends_at_; }
  [[nodiscard]] const Roster& roster() const { return roster_; }
  [[nodiscard]] const Launches& launches() const { return launches_; }
  [[nodiscard]] const Pacer& creates() const { return creates_; }
  [[nodiscard]] const Pacer& deletes() const { return deletes_; }
  [[nodiscard]] const CrashLoop& crash_loop() const { return crash_loop_; }
  [[nodiscard]] CauseLookup& cause_lookup() { return cause_lookup_; }
  [[nodiscard]] const CauseLookup& cause_lookup() const { return cause_lookup_; }
  /// Those that count against its share of the budget: not the ones that are being replaced.
  [[nodiscard]] virtual int counted() const { return committed(); }
  /// Of the next pod.
  [[nodiscard]] virtual std::size_t next_variant(Instant /*now*/) const { return 0; }
  /// Of a worker that is leaving. Eviction is the one reason that every mode knows.
  [[nodiscard]] virtual Leave leave_of(const Worker& /*worker*/) const {
    return {LeaveReason::evicted, LeavePhase::due};
  }
  /// Of a pending worker: by its status, or else by what was found out.
  [[nodiscard]] Trouble why_waiting(const Worker& worker) const;
  /// Set while workers keep failing, quickly or slowly.
  [[nodiscard]] std::optional<Trouble> repeated_failure() const;
  [[nodiscard]] int releases_in_flight() const { return releases_in_flight_; }
  /// Why the last drain hook could not be ended.
  [[nodiscard]] const std::optional<Trouble>& release_trouble() const { return release_trouble_; }
  /// The last pod whose create was refused for what the pod is.
  [[nodiscard]] const std::string& last_denied() const { return last_denied_; }
  /// The last few, newest first.
  [[nodiscard]] const std::vector<Failure>& failures() const { return failures_; }

 protected:
  /// Sets what follows from a worker's pod, the pool's own settings and `latest_`.
  void update(Worker& worker);
  /// The mode's part of that.
  virtual void derive(Worker& /*worker*/) {}
  virtual void on_started_running(const Worker& /*worker*/) {}
  virtual void on_ended_early(const Worker& /*worker*/, const Moment& /*at*/) {}
  /// Whether another would be made in its place, so that an early end can repeat without end.
  [[nodiscard]] virtual bool replaces(const Worker& /*worker*/) const { return false; }
  /// What a worker that left now would leave behind.
  [[nodiscard]] virtual Departure::Vacancy vacancy_now() const {
    return Departure::Vacancy::left_a_gap;
  }

  void remember_departed(Pod pod, Instant left_at);

  Roster roster_;
  CrashLoop crash_loop_;
  Moment latest_;

 private:
  enum class View : std::uint8_t {
    unlisted,
    whole,
    partial,  // A later list is half applied.
  };

  Milestones note_departure(const Worker& worker, const Moment& at);
  std::optional<Failure> note_end_of_stop(const Worker& worker, const Moment& at);
  void note_failure(const Worker& worker, const Failure& failure, Instant now);
  void mark_gone(const Worker& worker, const Moment& at);

  PoolPolicy policy_;
  Allowance allowance_;
  Launches launches_;
  Instant doubt_ends_at_;
  Pacer creates_{longest_probe_pause};
  Pacer deletes_{5s};
  std::optional<Trouble> release_trouble_;
  int releases_in_flight_ = 0;
  std::vector<Failure> failures_;
  FailureStreak streak_;
  CauseLookup cause_lookup_;
  std::string last_denied_;
  Instant list_started_;
  std::uint32_t list_number_ = 0;
  View view_ = View::unlisted;
};

}  // namespace podpool
