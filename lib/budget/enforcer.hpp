#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/runtime.hpp"
#include "budget/lasting_wish.hpp"
#include "budget/owed_places.hpp"
#include "budget/report.hpp"
#include "pool/allowance.hpp"

namespace podpool {

/// The pods that keep some pool from its share.
struct RoomHolders {
  int terminating = 0;
  int busy = 0;    // Beyond their own pool's share.
  int blocks = 0;  // Likewise; they have started.
};

/// Keeps all pools within the budget. Shares say where pods should be, and follow wishes with a
/// small delay. A new pod also needs room that is free now, which is counted with none.
class BudgetEnforcer {
  struct OwnerUse;

 public:
  /// Pods that cannot be counted hold up the other pools for no longer than this.
  static constexpr Duration patience_with_uncounted = 30s;

  /// One pool's place. Until it has reported, it may have any number of pods.
  class Account {
   public:
    /// `wake` asks for a new report, since the answer may have changed.
    Account(BudgetEnforcer& enforcer, Owner owner, std::string pool, std::function<void()> wake);
    Account(const Account&) = delete;
    Account& operator=(const Account&) = delete;
    ~Account();

    /// They hold for all the pools of its owner.
    void set_terms(const OwnerTerms& terms);
    Allowance report(const BudgetReport& report);

   private:
    friend class BudgetEnforcer;

    [[nodiscard]] std::size_t count_owed() const;
    // These are in allowance.cpp.
    [[nodiscard]] Allowance allowance() const;
    [[nodiscard]] Resources room() const;
    [[nodiscard]] std::string why_held_back(const Allowance& allowance) const;

    BudgetEnforcer& enforcer_;
    std::pair<Owner, std::string> key_;
    OwnerUse& owner_;
    std::function<void()> wake_;
    std::uint64_t number_ = ++enforcer_.accounts_opened_;
    std::optional<BudgetReport> report_;
    LastingWish lasting_;
    std::optional<Share> share_;
    std::optional<Wish> shared_for_;  // The wish that `share_` answers.
    bool is_fresh_ = false;           // It is held back, and has yet to last.
    int fair_share_ = 0;              // If no pods were fixed.
    int pods_for_now_ = 0;            // Of its share, while others' pods are yet to go.
    PoolDebt debt_;
  };

  BudgetEnforcer(Runtime& runtime, Budget budget);

  void set_budget(const Budget& budget);
  /// Every pool that may have pods has an account by now.
  void on_all_pools_known();
  /// Why some pools are not known, or their pods not counted.
  void on_cannot_count(const std::string& cause);
  /// Nothing could be counted until now, so the patience starts anew.
  void on_outage_ended();

  [[nodiscard]] const Budget& budget() const { return budget_; }
  [[nodiscard]] const Resources& used() const { return used_; }
  [[nodiscard]] const RoomHolders& room_holders() const { return room_holders_; }

 private:
  enum class Stage : std::uint8_t { finding_pools, counting_pods, all_counted };

  struct OwnerUse {
    Resources used;
    OwnerTerms terms;
    int accounts = 0;
  };

  [[nodiscard]] bool is_open() const {
    return stage_ == Stage::all_counted || runtime_.now() >= give_up_at_;
  }
  void book(OwnerUse& owner, const Resources& change);
  void review_soon();
  void wake_all();
  bool is_all_counted();
  void review();
  void reallocate();
  void divide_free_room();
  void update_debts();

  Runtime& runtime_;
  Budget budget_;
  std::unique_ptr<Alarm> alarm_;
  std::map<std::pair<Owner, std::string>, Account*> accounts_;
  std::map<Owner, OwnerUse> owners_;
  std::uint64_t accounts_opened_ = 0;
  Resources used_;
  RoomHolders room_holders_;
  Stage stage_ = Stage::finding_pools;
  std::string why_uncounted_;
  Instant reallocate_at_;
  Instant reviewed_at_;
  Instant open_by_ = never;     // With guesses.
  Instant give_up_at_ = never;  // On what is not counted.
};

}  // namespace podpool
