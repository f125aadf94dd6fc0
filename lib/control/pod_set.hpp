#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "budget/expected_requests.hpp"
#include "control/pool_context.hpp"
#include "control/pool_reporter.hpp"
#include "pods/pool_spec.hpp"
#include "pool/phase.hpp"
#include "pool/plan.hpp"

namespace podpool {

/// The pods that match one selector: a pool's workers, or its scheduler. It feeds their events to
/// their state, accounts for them, and carries out the plans that its client makes.
class PodSet : private PodListener {
 public:
  class Client {
   public:
    virtual ~Client() = default;
    virtual void run_pass_by(Instant when) = 0;
    virtual void on_listed() = 0;
    virtual void on_watch_restored() = 0;
    [[nodiscard]] virtual bool may_act() const = 0;
    /// These two are asked at the last moment, if it may act.
    [[nodiscard]] virtual bool may_create(const Plan::Create& create) const = 0;
    [[nodiscard]] virtual bool may_delete(const Worker& victim) const = 0;
    /// Adds what the template cannot know.
    virtual void fill_in(const Plan::Create& create, PodWriter::Creation& creation) const = 0;
  };

  /// The arguments must outlive it.
  PodSet(PoolContext& context, const PoolSpec& spec, PoolState& state, PoolReporter& reporter,
         Client& client);
  PodSet(const PodSet&) = delete;
  PodSet& operator=(const PodSet&) = delete;
  ~PodSet() override = default;

  /// After a change of the spec.
  void reconfigure(const std::string& container_before);
  /// It will make no more pods.
  void end();

  void count_usage(bool is_ours) {
    usage_.set(is_ours ? state_.roster().requested_on_nodes() : Resources());
  }
  void report_to_budget(PoolPhase phase, const Wish& wish);

  // These are in pod_set_calls.cpp.
  void carry_out(Plan& plan);
  void look_up_cause(Instant now);
  /// For when it wants pods. One that is held back makes none from which it could learn that they
  /// have shrunk.
  void review_expected_requests(Instant now);

  [[nodiscard]] PodReader& reader() { return *reader_; }
  [[nodiscard]] PodWriter& writer() { return *writer_; }
  [[nodiscard]] const Resources& next_requests(Instant now) const {
    return expected_.of(state_.next_variant(now));
  }
  [[nodiscard]] const std::optional<Trouble>& watch_trouble() const { return watch_trouble_; }
  [[nodiscard]] Duration watch_age(Instant now) const {
    return now - watch_heard_at_.value_or(now);
  }
  /// Some write may yet land.
  [[nodiscard]] bool writing() const;
  /// When it is certain that there is no pod and that none will appear: `never` while there is one.
  [[nodiscard]] Instant empty_from() const;

 private:
  void on_list_started() override;
  void on_list_page(std::vector<Pod> pods) override;
  void on_list_finished() override;
  void on_pod_changed(Pod pod) override;
  void on_pod_gone(Pod pod) override;
  void on_watch_opened() override;
  void on_watch_failed(const Trouble& trouble) override;

  void heard_from_watch();
  void mark_dirty() { client_.run_pass_by(context_.runtime.now()); }

  void dry_run(std::size_t variant, std::function<void(const Result<Resources, Trouble>&)> done);
  void create_within_budget(PodWriter::Creation creation, Permit permit, OnWritten done);
  void send_lookup();
  void send_create(Plan::Create create);
  void send_release(const Worker& worker);
  void send_delete(const Plan::Delete& deletion);

  PoolContext& context_;
  const PoolSpec& spec_;
  PoolState& state_;
  PoolReporter& reporter_;
  Client& client_;
  std::unique_ptr<PodFeed> feed_;
  std::unique_ptr<PodReader> reader_;
  std::unique_ptr<PodWriter> writer_;
  BudgetEnforcer::Account account_;
  ExpectedRequests expected_{spec_};
  UsageMeter::Account usage_{context_.usage, usage_key_of(spec_)};
  std::optional<Trouble> watch_trouble_;
  std::optional<Instant> watch_heard_at_;  // Unset for a backend that has no watch to go stale.
};

}  // namespace podpool
