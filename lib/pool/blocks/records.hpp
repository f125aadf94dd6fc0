#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "pool/intent.hpp"
#include "pool/pool_state.hpp"
#include "pool/refusal.hpp"

/// Blocks: one-off pods that each run their own command, and are never replaced.
namespace podpool {

inline constexpr std::size_t max_block_id_length = 128;
inline constexpr std::size_t max_block_command_bytes = 64U << 10U;
inline constexpr std::size_t max_finished_blocks = 1000;
inline constexpr Duration finished_block_memory = 1h;

/// What a caller sees of a block.
struct BlockView {
  std::string id;
  std::string pod;
  BlockState state = BlockState::pending;
  std::optional<int> exit_code;
  std::string reason;
  std::string_view code;  // What ended it, or why it waits.
};

/// These return whether the Intent changed.
Result<bool, Refusal> submit_block(Intent& intent, const std::string& id,
                                   const std::string& command, std::string pod_name, WallTime now,
                                   std::optional<BlockLease> lease = std::nullopt);
bool cancel_block(Intent& intent, const std::string& id, WallTime now);
/// Cancels the blocks that have this lease.
bool abandon_blocks(Intent& intent, const std::string& lease, WallTime now);

using NewPodName = std::function<std::string()>;
/// Records which blocks got their pod or give it up, and how those that ended did.
bool record_block_progress(Intent& intent, const PoolState& state, WallTime now,
                           const NewPodName& new_name);
/// Whether recording, or forgetting old records, would change anything.
bool blocks_need_recording(const Intent& intent, const PoolState& state, WallTime now);
void forget_old_blocks(Intent& intent, const PoolState& state, WallTime now);

/// The blocks that need a pod, oldest first. One that was just denied goes to the back,
/// so that it starves no other.
std::vector<const std::pair<const std::string, Block>*> unlaunched_blocks(const Intent& intent,
                                                                          const PoolState& state);
int unfinished_block_count(const Intent& intent);

/// `obstacle` is why the pool creates no pod just now.
BlockView view_block(const std::string& id, const Block& block, const PoolState& state,
                     const Trouble& obstacle);

}  // namespace podpool
