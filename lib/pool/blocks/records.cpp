#include "pool/blocks/records.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "pool/blocks/yielding.hpp"
#include "pool/intent_format.hpp"

namespace podpool {
namespace {

// An unfinished block has this much set aside for its reason. A longer one displaces old records.
constexpr std::size_t usual_reason_bytes = 135;
constexpr std::size_t max_message_bytes = 512;
// Finished records get what the unfinished ones leave of `max_stored_bytes`.
constexpr std::size_t max_unfinished_bytes = 600'000;

void finish(Block& block, BlockState state, BlockEnd end, std::string reason, WallTime now) {
  block.state = state;
  block.end = end;
  block.reason = std::move(reason);
  if (block.launched()) block.launch = Block::Launch::done;
  block.command.clear();
  block.lease.reset();
  block.since = now;
}

/// What its record has yet to take in.
enum class Progress : std::uint8_t { none, launched, needs_no_command, yielded, ended };

Progress progress_of(const Block& block, const PoolState& state) {
  using enum Progress;
  if (block.finished()) return none;
  const Worker* worker = state.roster().find(block.pod);
  if (block.launch == Block::Launch::yielding) {
    const YieldOutcome outcome = outcome_of_yield(worker);
    if (outcome != YieldOutcome::started) return outcome == YieldOutcome::yielded ? yielded : none;
  }
  if (worker == nullptr) return block.launched() ? ended : none;
  if (worker->has_left()) return ended;
  // Only under a budget can it need another pod, and so its command.
  const bool is_unlimited = state.allowance().kind == Allowance::Kind::unlimited;
  if (!block.command.empty() && (worker->has_run() || is_unlimited)) return needs_no_command;
  return block.launched() ? none : launched;
}

void record_end(Block& block, const Worker* worker, const PoolState& state, WallTime now) {
  using enum BlockEnd;
  const auto fail = [&](BlockEnd end, std::string reason) {
    finish(block, BlockState::failed, end, std::move(reason), now);
  };
  if (worker == nullptr) return fail(vanished, "the pod vanished");
  const Pod& pod = worker->pod;
  const std::string cause = joined(pod.reason, last_words(pod.message, max_message_bytes));
  if (worker->departure.manner == Departure::Manner::finished) {
    block.exit_code = pod.exit_code;
    if (pod.phase == Phase::succeeded)
      return finish(block, BlockState::succeeded, exited, cause, now);
    fail(pod.disrupted ? disrupted : exited, cause);
  } else if (worker->delete_reason == DeleteReason::startup_timeout) {
    fail(startup_timeout,
         joined("StartupTimeout", cause.empty() ? state.cause_lookup().last_message() : cause));
  } else if (pod.disrupted) {
    fail(disrupted, "the pod was evicted");
  } else {
    fail(deleted, "the pod was deleted");
  }
}

/// The record of a cancelled block is what gets its pod deleted, so it stays until then.
bool can_forget(const Block& block, const PoolState& state) {
  const Worker* worker = state.roster().find(block.pod);
  return block.finished() && !state.launches().contains(block.pod) &&
         (worker == nullptr || !worker->occupies());
}

}  // namespace

Result<bool, Refusal> submit_block(Intent& intent, const std::string& id,
                                   const std::string& command, std::string pod_name, WallTime now,
                                   std::optional<BlockLease> lease) {
  Block block{std::move(pod_name), command, stable_hash(command), now};
  block.lease = std::move(lease);
  if (const auto known = intent.blocks.find(id); known != intent.blocks.end()) {
    if (known->second.command_hash == block.command_hash) return false;
    return Refusal{Refusal::Kind::conflict,
                   fmt::format("command: block '{}' was submitted with another command", id)};
  }
  std::size_t bytes = stored_size(id, block) + usual_reason_bytes;
  for (const auto& [other_id, other] : intent.blocks) {
    if (!other.finished()) bytes += stored_size(other_id, other) + usual_reason_bytes;
  }
  if (bytes > max_unfinished_bytes) {
    return Refusal{Refusal::Kind::full,
                   "the pool's unfinished blocks fill its stored state; submit this one again "
                   "when some have started or ended"};
  }
  intent.blocks.emplace(id, std::move(block));
  return true;
}

bool cancel_block(Intent& intent, const std::string& id, WallTime now) {
  const auto known = intent.blocks.find(id);
  if (known == intent.blocks.end() || known->second.finished()) return false;
  finish(known->second, BlockState::cancelled, BlockEnd::cancelled, "", now);
  return true;
}

bool abandon_blocks(Intent& intent, const std::string& lease, WallTime now) {
  bool changed = false;
  for (auto& [id, block] : intent.blocks) {
    if (!block.lease || block.lease->name != lease) continue;
    finish(block, BlockState::cancelled, BlockEnd::abandoned, "its lease was not renewed", now);
    changed = true;
  }
  return changed;
}

bool record_block_progress(Intent& intent, const PoolState& state, WallTime now,
                           const NewPodName& new_name) {
  if (!blocks_need_recording(intent, state, now)) return false;
  for (auto& [id, block] : intent.blocks) {
    const Progress progress = progress_of(block, state);
    if (progress == Progress::none) continue;
    block.launch = progress == Progress::yielded ? Block::Launch::not_yet : Block::Launch::done;
    if (progress == Progress::yielded) block.pod = new_name();
    if (progress == Progress::needs_no_command) block.command.clear();
    if (progress == Progress::ended) record_end(block, state.roster().find(block.pod), state, now);
  }
  for (const std::string& id : blocks_to_yield(intent, state)) {
    intent.blocks.at(id).launch = Block::Launch::yielding;
  }
  return true;
}

bool blocks_need_recording(const Intent& intent, const PoolState& state, WallTime now) {
  const auto is_behind = [&](const auto& entry) {
    const Block& block = entry.second;
    return progress_of(block, state) != Progress::none ||
           (now - block.since > finished_block_memory && can_forget(block, state));
  };
  return state.view_is_whole() &&
         (std::ranges::any_of(intent.blocks, is_behind) || !blocks_to_yield(intent, state).empty());
}

void forget_old_blocks(Intent& intent, const PoolState& state, WallTime now) {
  std::vector<decltype(intent.blocks)::iterator> finished;
  std::size_t bytes = 0;
  for (auto entry = intent.blocks.begin(); entry != intent.blocks.end(); ++entry) {
    bytes += stored_size(entry->first, entry->second);
    if (can_forget(entry->second, state)) finished.push_back(entry);
  }
  std::ranges::sort(finished, {},
                    [](auto entry) { return std::tie(entry->second.since, entry->first); });
  std::size_t count = finished.size();
  for (const auto entry : finished) {
    const bool old = now - entry->second.since > finished_block_memory;
    if (!old && count <= max_finished_blocks && bytes <= max_stored_bytes) return;
    --count;
    bytes -= stored_size(entry->first, entry->second);
    intent.blocks.erase(entry);
  }
}

std::vector<const std::pair<const std::string, Block>*> unlaunched_blocks(const Intent& intent,
                                                                          const PoolState& state) {
  std::vector<const std::pair<const std::string, Block>*> waiting;
  for (const auto& entry : intent.blocks) {
    const Block& block = entry.second;
    if (!block.finished() && !block.launched() && state.roster().find(block.pod) == nullptr) {
      waiting.push_back(&entry);
    }
  }
  std::ranges::sort(waiting, {},
                    [](const auto* entry) { return std::tie(entry->second.since, entry->first); });
  const auto denied = std::ranges::find(waiting, state.last_denied(),
                                        [](const auto* entry) { return entry->second.pod; });
  if (denied != waiting.end()) std::ranges::rotate(waiting, denied + 1);
  return waiting;
}

int unfinished_block_count(const Intent& intent) {
  return static_cast<int>(std::ranges::count_if(
      intent.blocks, [](const auto& entry) { return !entry.second.finished(); }));
}

BlockView view_block(const std::string& id, const Block& block, const PoolState& state,
                     const Trouble& obstacle) {
  BlockView view{id, block.pod, block.state, block.exit_code, block.reason};
  if (block.end) view.code = name_of(*block.end);
  if (block.finished()) return view;
  // An end is shown only once it is stored, so that no caller sees it taken back.
  const Worker* worker = state.roster().find(block.pod);
  if (worker != nullptr && worker->has_run()) {
    view.state = BlockState::running;
  } else {
    const Trouble cause = worker == nullptr || block.launch == Block::Launch::yielding
                              ? obstacle
                              : state.why_waiting(*worker);
    view.code = name_of(cause.reason);
    view.reason = joined(view.code, cause.message);
  }
  return view;
}

}  // namespace podpool
