#pragma once

#include "control/pod_set.hpp"
#include "pool/scheduler.hpp"
#include "pool/status.hpp"

namespace podpool {

class PoolController;

/// Keeps a pool's one scheduler: its credentials, its pod, and the record of both. What becomes of
/// a user's pool when it ends is for the `UserPool` to say.
class HostedScheduler final : private PodSet::Client {
 public:
  /// `pool` owns it.
  HostedScheduler(PoolContext& context, PoolController& pool);

  /// After a change of the pool's spec.
  void reconfigure();
  void run_pass(const Moment& at);
  void end() { pods_.end(); }

  void note_call() { silence_timer_.renew(); }

  [[nodiscard]] SchedulerView view() const;
  /// Otherwise its pool ends with it.
  [[nodiscard]] bool gets_successors() const {
    return !spec_.origin || !spec_.depends_on_scheduler();
  }
  /// Words for it, if one of podpool's own kinds has run for that long without a call.
  [[nodiscard]] std::optional<std::string> silence_of(Duration length) const;
  /// Null once it runs and all is well.
  [[nodiscard]] std::optional<Trouble> trouble() const;
  void add_to(PoolStatus& status) const;

  [[nodiscard]] const PoolSpec& spec() const { return spec_; }
  [[nodiscard]] const PoolState& state() const { return state_; }
  [[nodiscard]] const PoolCounters& counters() const { return reporter_.counters(); }
  [[nodiscard]] PodReader& reader() { return pods_.reader(); }
  [[nodiscard]] CredentialStore& credentials() { return *credentials_; }
  [[nodiscard]] bool writing() const { return pods_.writing() || retry_at_ == never; }
  /// As for a PodSet, and its credentials must be gone too.
  [[nodiscard]] Instant empty_from() const;

 private:
  enum class CredentialsAre : std::uint8_t { unknown, prepared, erased };

  void run_pass_by(Instant when) override;
  void on_listed() override {}
  void on_watch_restored() override {}
  [[nodiscard]] bool may_act() const override;
  [[nodiscard]] bool may_create(const Plan::Create& create) const override;
  [[nodiscard]] bool may_delete(const Worker& victim) const override;
  void fill_in(const Plan::Create& create, PodWriter::Creation& creation) const override;

  [[nodiscard]] const SchedulerRecord& record() const;
  [[nodiscard]] Wish wish() const;
  [[nodiscard]] bool is_wanted() const;
  [[nodiscard]] std::optional<Duration> first_call_timeout() const;
  void keep_record();
  void prepare_credentials();
  void erase_credentials();
  void store(SchedulerRecord fresh);
  void on_step_done(std::optional<Trouble> trouble);

  PoolContext& context_;
  PoolController& pool_;
  PoolSpec spec_;
  SchedulerState state_{spec_.policy};
  PoolReporter reporter_{spec_.name, nullptr};
  PodSet pods_{context_, spec_, state_, reporter_, *this};
  std::unique_ptr<CredentialStore> credentials_;
  CredentialsAre credentials_are_ = CredentialsAre::unknown;
  std::string key_digest_;  // Once they are prepared.
  SilenceTimer silence_timer_;
  SchedulerPhase last_phase_ = SchedulerPhase::waiting;
  std::optional<Trouble> step_trouble_;
  Instant retry_at_;  // `never` while a step is under way.
  Backoff backoff_{250ms, 30s};
};

}  // namespace podpool
