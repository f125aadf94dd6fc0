#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "budget/expected_requests.hpp"
#include "control/ledger.hpp"
#include "control/pool_context.hpp"
#include "control/pool_reporter.hpp"
#include "control/pool_requests.hpp"
#include "control/stopped_workers.hpp"
#include "pods/pool_spec.hpp"
#include "pool/history.hpp"
#include "pool/phase.hpp"
#include "pool/plan.hpp"
#include "pool/refusal.hpp"
#include "pool/status.hpp"

namespace podpool {

/// Runs one pool: feeds events to its state, and carries out its plans. A subclass for each mode
/// takes the requests and plans. It does no I/O itself, so the same code runs on a cluster, on
/// processes and in simulation.
class PoolController : private PodListener, private Ledger::Client {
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
  [[nodiscard]] PodReader& reader() { return *reader_; }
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

  [[nodiscard]] PoolSample sample() const;

  // What follows is for a subclass, and for the `UserPool` beside a pool that a user made.

  [[nodiscard]] Ledger& ledger() { return ledger_; }
  [[nodiscard]] const Ledger& ledger() const { return ledger_; }
  [[nodiscard]] StateStore& store() { return *store_; }
  [[nodiscard]] const Outages& outages() const { return outages_; }
  /// Zero while it has work.
  [[nodiscard]] Duration idle_time() const {
    return was_working_ || is_working() ? Duration() : idle_timer_.silence();
  }
  [[nodiscard]] virtual bool is_working() const = 0;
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
  /// The pool is being deleted, so no worker is to be spared.
  virtual void forget_busy_list() {}
  virtual void on_intent_changed(Writer /*writer*/) {}
  /// Stores what time and the cluster have changed. Returns when to look again.
  virtual Instant store_own_changes(Instant now) = 0;
  [[nodiscard]] virtual int target() const = 0;
  [[nodiscard]] virtual Wish wish() const = 0;
  [[nodiscard]] virtual Trouble obstacle(const Health& health) const = 0;
  [[nodiscard]] virtual Plan plan(Instant now) const = 0;
  [[nodiscard]] virtual bool still_wanted(const Plan::Create& create) const = 0;
  [[nodiscard]] virtual bool still_wanted(const Worker& victim) const = 0;

  [[nodiscard]] Trouble why_no_more_pods(const Health& health) const;
  void mark_dirty();
  void submit_own_change(std::function<bool(Intent&)> apply, std::function<void()> on_stored);

  [[nodiscard]] PoolContext& context() const { return context_; }
  [[nodiscard]] PoolState& mutable_state() { return *state_; }

 private:
  void on_list_started() override;
  void on_list_page(std::vector<Pod> pods) override;
  void on_list_finished() override;
  void on_pod_changed(Pod pod) override;
  void on_pod_gone(Pod pod) override;
  void on_watch_opened() override;
  void on_watch_failed(const Trouble& trouble) override;

  [[nodiscard]] std::optional<Trouble> lack_of_authority() const override;
  void tidy(Intent& intent) override;
  void on_loaded(bool adopted) override;
  void on_write_begun(std::size_t bytes) override;
  void on_committed() override;

  [[nodiscard]] PoolFacts facts() const;
  [[nodiscard]] PoolFacts::Record record() const;
  void note_record();
  void open_feed();
  void start_when_ready();
  void heard_from_watch();
  void run_pass();
  void act(Instant now);
  void watch_for_stops();
  void report_to_budget();
  [[nodiscard]] bool is_wanting_pods() const { return wish().useful > state_->committed(); }

  // These are in pool_calls.cpp.
  void carry_out(Plan& plan);
  void look_up_cause(Instant now);
  void review_expected_requests(Instant now);
  void dry_run(std::size_t variant, std::function<void(const Result<Resources, Trouble>&)> done);
  void create_within_budget(PodWriter::Creation creation, Permit permit, OnWritten done);
  void send_lookup();
  void send_create(Plan::Create create);
  void send_release(const Worker& worker);
  void send_delete(const Plan::Delete& deletion);
  [[nodiscard]] bool may_act() const;

  PoolContext& context_;
  PoolSpec spec_;
  std::unique_ptr<PoolState> state_;
  std::unique_ptr<PodFeed> feed_;
  std::unique_ptr<PodReader> reader_;
  std::unique_ptr<PodWriter> writer_;
  std::unique_ptr<StateStore> store_;
  PoolReporter reporter_;
  Ledger ledger_;
  History history_;
  std::unique_ptr<Alarm> pass_alarm_;
  BudgetEnforcer::Account account_;
  ExpectedRequests expected_{spec_};
  UsageMeter::Account usage_{context_.usage, usage_key_of(spec_)};
  std::optional<StoppedWorkers> stopped_workers_;  // Once some pod may have the drain hook.
  Outages outages_;
  SilenceTimer idle_timer_{outages_};
  bool was_working_ = false;  // At the last pass.
  std::function<void()> after_pass_;
  std::optional<Trouble> watch_trouble_;
  std::optional<Instant> watch_heard_at_;  // Unset for a backend that has no watch to go stale.
  Instant own_change_after_;               // `never` while one is under way.
  std::size_t stored_bytes_ = 0;
  PoolFacts::Source source_;
  bool started_ = false;
  bool ended_ = false;
};

}  // namespace podpool
