#pragma once

#include <vector>

#include "pool/intent.hpp"
#include "pool/pool_state.hpp"
#include "pool/replicas/busy_answers.hpp"
#include "pool/replicas/busy_list.hpp"
#include "pool/replicas/replicas_roster.hpp"
#include "pool/replicas/variants.hpp"
#include "pool/status.hpp"

namespace podpool {

/// A pool of alike workers, with what its scheduler has said of them: how many, and which are busy.
class ReplicasState final : public PoolState {
 public:
  explicit ReplicasState(const PoolPolicy& policy)
      : PoolState(policy), rooms_(policy.variants.size()) {
    roster_.set_observer(replicas_);
  }

  void set_policy(const PoolPolicy& fresh, Instant now) override;

  /// Once, when both the first list and the stored state are in.
  void start(const Intent& intent, const Moment& at);
  void adopt(const Intent& intent, const Moment& at);

  /// Adds to the busy list, for a list that is not answered yet.
  void protect(const BusyList& busy);
  void set_busy(BusyList busy);

  void on_asked_if_busy(const std::string& name) { busy_answers_.on_asked(name); }
  void on_busy_answer(const std::string& name, const BusyAnswer& answer, Instant now);
  void forget_busy_answer(const std::string& name);
  void forget_busy_answers();
  [[nodiscard]] const BusyAnswers& busy_answers() const { return busy_answers_; }

  Pacer::Ticket on_create_sent(const Creation& creation, Instant now) override;
  void on_create_reply(const Creation& creation, Pacer::Ticket ticket, const WriteResult& result,
                       const Moment& at) override;
  void advance(const Moment& at) override;
  [[nodiscard]] Instant next_deadline() const override;

  [[nodiscard]] const ReplicasRoster& replicas() const { return replicas_; }
  [[nodiscard]] Leave leave_of(const Worker& worker) const override {
    return replicas_.verdict(worker).leave.value();
  }
  /// The target as its callers set it, and as far as the budget allows.
  [[nodiscard]] int asked() const { return target_; }
  [[nodiscard]] int target() const { return within_share(target_); }
  /// To the goal, and above all to `min` and `max`.
  [[nodiscard]] int clamp(std::int64_t target) const { return clamp(target, goal_); }
  [[nodiscard]] int clamp(std::int64_t target, const std::optional<Goal>& goal) const;
  /// The highest target of the last `shrinkDelay`, below which no running worker goes.
  [[nodiscard]] int running_floor() const;
  [[nodiscard]] bool any_busy_list() const { return !busy_.empty(); }

  /// The pods that count towards the target, with those that the watch has yet to show.
  [[nodiscard]] int counted() const override;
  [[nodiscard]] std::size_t next_variant(Instant now) const override;
  /// The most pods there may be that are not being deleted: by its settings, and by the budget too.
  [[nodiscard]] int max_pods() const;
  [[nodiscard]] int capacity() const { return within_share(max_pods()); }
  /// One for each variant.
  [[nodiscard]] const std::vector<VariantRoom>& rooms() const { return rooms_; }
  [[nodiscard]] std::vector<VariantStatus> variant_statuses() const;
  /// How many more pods this variant's `max` allows.
  [[nodiscard]] int spare(std::size_t variant) const;
  /// The same for the better ones that have room, and the worse ones that are worth a try.
  [[nodiscard]] int spare_elsewhere(std::size_t variant, Instant now) const;
  /// The name of the pod that is one more than the target, while there is one.
  [[nodiscard]] const std::string* probe() const;

 private:
  struct HigherTarget {
    int target;
    Instant until;
  };

  void derive(Worker& worker) override;
  void on_started_running(const Worker& worker) override;
  void on_ended_early(const Worker& worker, const Moment& at) override;
  [[nodiscard]] bool replaces(const Worker& worker) const override {
    return started_ && !worker.outdated;
  }
  [[nodiscard]] Departure::Vacancy vacancy_now() const override;

  void set_target(int target, Instant now);
  void hold_running(int count, Instant now);
  [[nodiscard]] bool is_said_to_be_busy(const Worker& worker) const;
  void rederive(const Worker& worker);
  void rederive_claim(const std::string& name);
  void adopt_scheduler(const SchedulerRecord& record);
  void adopt_leaves(const Intent& intent);
  void note_lack(std::size_t variant, Trouble trouble, const Moment& at);
  void note_best_variant();

  ReplicasRoster replicas_;
  BusyList busy_;
  BusyAnswers busy_answers_;
  std::vector<VariantRoom> rooms_;
  std::size_t best_found_ = max_variants;  // The best variant that is known to have room.
  std::string probe_;
  std::set<std::string> with_leave_;          // The pods that the last Intent had leaving.
  std::vector<HigherTarget> higher_targets_;  // Falling, so the first is the highest.
  std::optional<Goal> goal_;
  std::optional<std::uint64_t> scheduler_;  // As in `Pod::made_for`, once the Intent is known.
  int wanted_ = 0;                          // As stored; `min` and `max` may have changed since.
  int target_ = 0;
  bool started_ = false;
};

}  // namespace podpool
