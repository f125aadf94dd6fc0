#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "control/hosted_scheduler.hpp"
#include "control/ledger.hpp"
#include "control/pod_set.hpp"
#include "control/pool_requests.hpp"
#include "control/stopped_workers.hpp"
#include "pods/pool_spec.hpp"
#include "pool/history.hpp"
#include "pool/phase.hpp"
#include "pool/plan.hpp"
#include "pool/refusal.hpp"
#include "pool/status.hpp"

namespace podpool {

/// Runs one pool: joins its stored state to its pods, and runs its passes. A subclass for each mode
/// takes the requests and plans. It does no I/O itself, so the same code runs on a cluster, on
/// processes and in simulation.
class PoolController : private PodSet::Client, private Ledger::Client {
 public:
  PoolController(const PoolController&) = delete;
  PoolController& operator=(const PoolController&) = delete;
  ~PoolController() override = default;

  /// False if the new spec is about other pods, and so needs a new controller.
  bool reconfigure(const PoolSpec& spec);
  /// Its callers may have been calling and not getting through, so their silence means nothing.
  void note_outage();

  /// Null unless it takes such requests.
  [[nodiscard]] virtual ScaleRequests* scale_requests() { return nullptr; }
  [[nodiscard]] virtual BlockRequests* block_requests() { return nullptr; }

  [[nodiscard]] PoolPhase phase() const { return phase_of(facts()); }
  [[nodiscard]] const PoolSpec& spec() const { return spec_; }
  [[nodiscard]] const PoolState& state() const { return *state_; }
  [[nodiscard]] const Intent& intent() const { return ledger_.committed(); }
  [[nodiscard]] const History& history() const { return history_; }
  /// Its callbacks are dropped if the pool ends first.
  [[nodiscard]] PodReader& reader() { return pods_.reader(); }
  [[nodiscard]] Health health() const;
  [[nodiscard]] PoolStatus status() const;
  /// Why a request is not even worth waiting with.
  [[nodiscard]] std::optional<Refusal> refusal() const;

  /// Both the pods and the stored state are known.
  [[nodiscard]] bool started() const override { return started_; }
  /// It is starting, and nothing has failed yet.
  [[nodiscard]] bool awaits_the_cluster() const;
  /// Some write may yet land.
  [[nodiscard]] bool writing() const;
  /// When it is certain that nothing but its record and secrets is left: `never` until then.
  [[nodiscard]] Instant empty_from() const;

  [[nodiscard]] PoolSample sample() const;

  /// Null unless it hosts one, or did until lately.
  [[nodiscard]] HostedScheduler* scheduler() const { return scheduler_.get(); }
  /// Of its owner's key, or its scheduler's.
  [[nodiscard]] bool has_key(std::string_view digest) const;

  // What follows is for a subclass, its scheduler, and the `UserPool` beside a user's pool.

  void run_pass_by(Instant when) override { pass_alarm_->ring_by(when); }
  [[nodiscard]] bool may_act() const override;
  [[nodiscard]] const Resources& next_worker_requests() const {
    return pods_.next_requests(context_.runtime.now());
  }
  /// A pod that started before its owner's secrets were stored would wait long to try again.
  [[nodiscard]] bool awaits_secrets() const { return awaits_secrets_; }
  void set_awaits_secrets(bool awaits);
  [[nodiscard]] Ledger& ledger() { return ledger_; }
  [[nodiscard]] const Ledger& ledger() const { return ledger_; }
  [[nodiscard]] StateStore& store() { return *store_; }
  [[nodiscard]] const Outages& outages() const { return outages_; }
  /// Zero while it has work.
  [[nodiscard]] Duration idle_time() const {
    return was_working_ || has_work() ? Duration() : idle_timer_.silence();
  }
  [[nodiscard]] virtual bool is_working() const = 0;
  /// It follows demand, and has some. That needs no program, so it stands in for one's calls.
  [[nodiscard]] virtual bool has_demand() const { return false; }
  /// A pass follows when the search ends.
  virtual WorkSearch search_for_work() { return WorkSearch::found_none; }
  [[nodiscard]] bool has_own_record() const { return record() == PoolFacts::Record::own; }
  void after_each_pass(std::function<void()> observer) { after_pass_ = std::move(observer); }
  /// It does nothing more, and may be destroyed.
  void end();
  /// For a destructor, if the callbacks of requests use the members of its object.
  void turn_callers_away();

 protected:
  /// Where the committed Intent came from.
  enum class Writer : std::uint8_t { this_one, another };

  PoolController(PoolContext& context, PoolSpec spec, PoolFacts::Source source,
                 std::unique_ptr<PoolState> state);

  /// Stands in while nothing is stored.
  [[nodiscard]] virtual Intent first_intent() const { return {}; }
  /// Adds what only this mode has.
  virtual void complete(PoolStatus& /*status*/) const {}
  virtual void on_started() {}
  virtual void on_reconfigured() {}
  /// The pool is being deleted, so no worker is to be spared.
  virtual void give_up_work() {}
  virtual void on_intent_changed(Writer /*writer*/) {}
  /// Stores what time and the cluster have changed. Returns when to look again.
  virtual Instant store_own_changes(Instant now) = 0;
  [[nodiscard]] virtual int target() const = 0;
  [[nodiscard]] virtual Wish wish() const = 0;
  [[nodiscard]] virtual Trouble obstacle(const Health& health) const = 0;
  [[nodiscard]] virtual Plan plan(Instant now) const = 0;
  /// Takes from the plan what must wait for something, and sees to that.
  virtual void hold_back(Plan& /*plan*/) {}
  [[nodiscard]] virtual bool still_wanted(const Plan::Create& create) const = 0;
  [[nodiscard]] virtual bool still_wanted(const Worker& victim) const = 0;

  [[nodiscard]] Trouble why_no_more_pods(const Health& health) const;
  void mark_dirty();
  void submit_own_change(std::function<bool(Intent&)> apply, std::function<void()> on_stored);

  [[nodiscard]] PoolContext& context() const { return context_; }
  [[nodiscard]] PoolState& mutable_state() { return *state_; }

 private:
  void on_listed() override { start_when_ready(); }
  void on_watch_restored() override { outages_.note(); }
  [[nodiscard]] bool may_create(const Plan::Create& create) const override;
  [[nodiscard]] bool may_delete(const Worker& victim) const override;
  void fill_in(const Plan::Create& create, PodWriter::Creation& creation) const override;

  [[nodiscard]] std::optional<Trouble> lack_of_authority() const override;
  void tidy(Intent& intent) override;
  void on_loaded(bool adopted) override;
  void on_write_begun(std::size_t bytes) override;
  void on_committed() override;

  [[nodiscard]] PoolFacts facts() const;
  [[nodiscard]] PoolFacts::Record record() const;
  void note_record();
  void start_when_ready();
  void run_pass();
  void act(Instant now);
  void watch_for_stops();
  void report_to_budget();
  void open_scheduler();
  /// Its workers could not be told where to connect.
  [[nodiscard]] bool awaits_scheduler() const;
  [[nodiscard]] bool has_work() const { return is_working() || awaits_scheduler(); }

  PoolContext& context_;
  PoolSpec spec_;
  std::unique_ptr<PoolState> state_;
  std::unique_ptr<StateStore> store_;
  PoolReporter reporter_;
  Ledger ledger_;
  History history_;
  std::unique_ptr<Alarm> pass_alarm_;
  PodSet pods_;
  std::unique_ptr<HostedScheduler> scheduler_;
  std::optional<StoppedWorkers> stopped_workers_;  // Once some pod may have the drain hook.
  Outages outages_;
  SilenceTimer idle_timer_{outages_};
  bool was_working_ = false;  // At the last pass.
  std::function<void()> after_pass_;
  Instant own_change_after_;  // `never` while one is under way.
  std::size_t stored_bytes_ = 0;
  PoolFacts::Source source_;
  bool awaits_secrets_ = false;
  bool started_ = false;
  bool ended_ = false;
};

}  // namespace podpool
