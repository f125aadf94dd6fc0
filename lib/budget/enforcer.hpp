#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/runtime.hpp"
#include "budget/report.hpp"
#include "pool/allowance.hpp"

namespace podpool {

/// Keeps all pools within the budget. Shares say where pods should be, and follow demand with a
/// small delay. A new pod also needs room that is free now, which is counted with none.
class BudgetEnforcer {
 public:
  /// One pool's place. Until it has reported, it may have any number of pods.
  class Account {
   public:
    /// `wake` asks for a new report, since the answer may have changed.
    Account(BudgetEnforcer& enforcer, Owner owner, std::string pool, std::function<void()> wake);
    Account(const Account&) = delete;
    Account& operator=(const Account&) = delete;
    ~Account();

    Allowance report(const BudgetReport& statement);

   private:
    friend class BudgetEnforcer;

    [[nodiscard]] Allowance allowance(const BudgetReport& statement) const;
    [[nodiscard]] std::string describe(const Bound& bound) const;

    BudgetEnforcer& enforcer_;
    std::pair<Owner, std::string> key_;
    std::function<void()> wake_;
    std::optional<BudgetReport> statement_;
    std::optional<Share> share_;
    std::optional<Demand> shared_for_;  // The demand that `share_` answers.
    Instant in_force_at_;
  };

  BudgetEnforcer(Runtime& runtime, const Budget& budget);

  void set_budget(const Budget& budget);
  /// Every pool that may have pods has an account by now.
  void on_all_pools_known();

  [[nodiscard]] const Budget& budget() const { return budget_; }
  [[nodiscard]] const Resources& used() const { return used_; }

 private:
  enum class Stage : std::uint8_t { finding_pools, counting_pods, open };

  struct Holdings {
    Resources used;
    int accounts = 0;
  };

  void book(const Owner& owner, const Resources& change);
  void review_soon();
  bool may_open();
  void review();
  void reallocate();

  Runtime& runtime_;
  Budget budget_;
  std::unique_ptr<Alarm> alarm_;
  std::map<std::pair<Owner, std::string>, Account*> accounts_;
  std::map<Owner, Holdings> holdings_;
  Resources used_;
  Stage stage_ = Stage::finding_pools;
  bool shares_are_stale_ = true;
  Instant rest_until_;
  Instant open_by_ = never;
};

}  // namespace podpool
