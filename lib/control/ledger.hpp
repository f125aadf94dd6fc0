#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/backoff.hpp"
#include "base/runtime.hpp"
#include "pool/intent.hpp"
#include "ports/state_store.hpp"

namespace podpool {

/// Keeps a pool's Intent, and stores each change before anyone hears of it. Changes that arrive
/// during a write share the next one. State that it cannot read, it never overwrites.
class Ledger {
 public:
  /// How long a change may wait before its caller is told to repeat it.
  static constexpr Duration patience = 5s;

  class Client {
   public:
    virtual ~Client() = default;
    /// Why this process may not speak for the pool just now.
    [[nodiscard]] virtual std::optional<Trouble> lack_of_authority() const = 0;
    /// Changes wait until it has.
    [[nodiscard]] virtual bool started() const = 0;
    /// Drops what need not be stored any more.
    virtual void tidy(Intent& intent) = 0;
    /// A load ended, well or not. `adopted` if it brought an Intent other than ours.
    virtual void on_loaded(bool adopted) = 0;
    virtual void on_write_begun(std::size_t bytes) = 0;
    virtual void on_committed() = 0;
  };

  struct Change {
    /// Returns whether it changed anything. It runs again if another writer came first.
    std::function<bool(Intent&)> apply;
    /// With trouble, the outcome is unknown.
    std::function<void(const std::optional<Trouble>&)> done;
  };

  Ledger(Runtime& runtime, StateStore& store, Client& client);

  [[nodiscard]] bool loaded() const { return contents_ == Contents::sound; }
  [[nodiscard]] bool has_stored() const { return !version_.empty(); }
  /// Why the state cannot be used: it is damaged, or was never loaded.
  [[nodiscard]] std::optional<Trouble> hold() const;
  /// Why the last load or write failed, until one succeeds.
  [[nodiscard]] const std::optional<Trouble>& trouble() const { return trouble_; }
  [[nodiscard]] bool damaged() const { return contents_ == Contents::damaged; }
  [[nodiscard]] bool writing() const { return attempt_.has_value(); }

  /// Nothing is under way, and nothing waits.
  [[nodiscard]] bool at_rest() const {
    return activity_ == Activity::idle && !attempt_ && queue_.empty();
  }
  [[nodiscard]] const std::string& version() const { return version_; }

  [[nodiscard]] const Intent& committed() const { return committed_; }
  /// With the changes that are being written.
  [[nodiscard]] const Intent& staged() const { return staged_; }

  /// The client is starting. `first` stands in while nothing is stored.
  void open(const Intent& first);
  void submit(Change change);
  /// Someone else has written the state.
  void reload();
  void fail_all(const Trouble& trouble);

 private:
  enum class Contents : std::uint8_t { unknown, sound, damaged };
  enum class Activity : std::uint8_t { idle, must_load, loading, writing };
  enum class Access : std::uint8_t { load, write };
  /// A write of unknown fate, ours or an earlier leader's, can land until the version moves on.
  /// Until then the next change is written even if it changes nothing.
  enum class Fence : std::uint8_t { needed, in_place };

  struct Waiting {
    Change change;
    Instant deadline;
  };

  [[nodiscard]] bool in_flight() const {
    return activity_ == Activity::loading || activity_ == Activity::writing;
  }
  void step();
  void expire(Instant now);
  void stage();
  void load();
  void on_load(const StateStore::Loaded& loaded);
  void write();
  void on_write(const WriteResult& result);
  void commit(std::string version);
  void abandon_attempt();
  void pause(Access failed, Trouble trouble);
  static void finish(std::vector<Waiting> changes, const std::optional<Trouble>& trouble);

  Runtime& runtime_;
  StateStore& store_;
  Client& client_;
  std::unique_ptr<Alarm> alarm_;
  Intent committed_;
  Intent staged_;
  std::string version_;
  std::list<Waiting> queue_;  // An empty deque would take 600 bytes of each pool.
  std::vector<Waiting> batch_;
  std::optional<std::string> attempt_;  // The text being written. A retry repeats it exactly.
  std::optional<Trouble> trouble_;
  Backoff backoff_{100ms, 5s};
  Instant retry_at_;
  Access failed_access_ = Access::load;  // The cause of `trouble_`.
  Contents contents_ = Contents::unknown;
  Activity activity_ = Activity::must_load;
  Fence fence_ = Fence::needed;
};

}  // namespace podpool
