#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"
#include "pool/ending.hpp"
#include "pool/origin.hpp"
#include "pool/reasons.hpp"

namespace podpool {

struct Retirement {
  std::string uid;
  std::string ip;
  WallTime at;

  bool operator==(const Retirement&) const = default;
};

enum class LeavePhase : std::uint8_t {
  queued,    // It was asked to, and waits for its turn. It is not leaving yet.
  awaiting,  // It works on until its replacement does.
  due,       // It goes once it is not busy, or at its deadline.
};

inline constexpr auto leave_phase_names =
    std::to_array<std::string_view>({"queued", "awaiting", "due"});

struct Leave {
  LeaveReason reason = LeaveReason::requested;
  LeavePhase phase = LeavePhase::queued;
  std::optional<WallTime> deadline;

  bool operator==(const Leave&) const = default;
};

struct StoredLeave {
  std::string uid;
  Leave leave;

  bool operator==(const StoredLeave&) const = default;
};

enum class BlockState : std::uint8_t { pending, running, succeeded, failed, cancelled };

inline constexpr auto block_state_names =
    std::to_array<std::string_view>({"pending", "running", "succeeded", "failed", "cancelled"});

inline std::string_view name_of(BlockState state) {
  return block_state_names.at(static_cast<std::size_t>(state));
}

/// What ended a block, for programs. Its `reason` is for people.
enum class BlockEnd : std::uint8_t {
  exited,
  startup_timeout,
  cancelled,
  abandoned,  // Its lease ran out.
  disrupted,  // The cluster took its pod, or its node would not have it.
  deleted,
  vanished,
};

inline constexpr auto block_end_names = std::to_array<std::string_view>(
    {"Exited", "StartupTimeout", "Cancelled", "Abandoned", "Disrupted", "Deleted", "Vanished"});

inline std::string_view name_of(BlockEnd end) {
  return block_end_names.at(static_cast<std::size_t>(end));
}

/// Blocks that have one are cancelled if nobody renews it for this long.
struct BlockLease {
  std::string name;
  std::chrono::seconds duration{};

  bool operator==(const BlockLease&) const = default;
};

struct Block {
  enum class Launch : std::uint8_t {
    not_yet,
    done,
    yielding,  // Its pod has not started, and goes for the budget's sake. Another will follow.
  };

  std::string pod;      // Chosen at submission, so that no leader can make a second one.
  std::string command;  // Dropped once no pod will need it.
  std::uint64_t command_hash = 0;
  WallTime since;                          // Of submission; once finished, of its end.
  BlockState state = BlockState::pending;  // Never `running`: the pod itself says that.
  Launch launch = Launch::not_yet;
  std::optional<int> exit_code;
  std::string reason;
  std::optional<BlockEnd> end;      // Not in the records of the first release.
  std::optional<BlockLease> lease;  // Until it has finished.

  [[nodiscard]] bool launched() const { return launch != Launch::not_yet; }
  [[nodiscard]] bool finished() const { return state != BlockState::pending; }
  bool operator==(const Block&) const = default;
};

/// The scheduler that last took the pool.
struct Hold {
  std::string caller;
  std::int64_t sequence = 0;  // Of its latest call. What is stored may be a little behind.
  bool released = false;
  /// The last few holders before it, newest first, each with the number of its latest call.
  std::vector<std::pair<std::string, std::int64_t>> former;

  bool operator==(const Hold&) const = default;
};

/// The bounds within which a pool is to be sized.
struct Goal {
  int minimum = 0;
  std::optional<int> maximum;

  bool operator==(const Goal&) const = default;
};

/// Which pod is a pool's one scheduler. Each part is stored before anything depends on it.
struct SchedulerRecord {
  std::string key_digest;
  std::string pod;  // Chosen before it is made, so that no leader can make a second one.
  std::string uid;  // These two once it has run.
  std::string address;

  bool operator==(const SchedulerRecord&) const = default;
};

/// What a pool's callers have asked for. It is stored before it is answered or acted on.
struct Intent {
  std::int64_t serial = 0;  // Makes each write differ from the last.
  int target = 0;
  std::chrono::seconds ttl{};
  bool busy_in_force = false;
  std::optional<Hold> hold;
  std::optional<Origin> origin;  // Of a pool that was made from a profile.
  std::optional<Ending> deleting;
  std::optional<Goal> goal;
  SchedulerRecord scheduler;                                // Empty unless it hosts one.
  std::optional<bool> working;                              // As its scheduler last said.
  std::map<std::string, Retirement, std::less<>> retired;   // By pod name.
  std::map<std::string, StoredLeave, std::less<>> leaving;  // By pod name.
  std::map<std::string, Block, std::less<>> blocks;         // By id.

  bool operator==(const Intent&) const = default;
};

}  // namespace podpool
