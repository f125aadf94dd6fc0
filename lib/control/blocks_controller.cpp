#include "control/blocks_controller.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "input/names.hpp"
#include "pool/blocks/planner.hpp"
#include "pool/blocks/yielding.hpp"

namespace podpool {
namespace {

// A block's name is never tried again under another, so it gets more letters than a worker's.
constexpr int block_suffix_length = 10;
constexpr Duration block_record_sweep = 5min;

}  // namespace

void BlocksController::submit_block(std::string id, std::string command,
                                    std::optional<BlockLease> lease, OnAnswer<BlockView> reply) {
  if (lease) renew_lease(lease->name);
  auto apply = [this, id, command = std::move(command), lease = std::move(lease)](Intent& staged) {
    return podpool::submit_block(staged, id, command, new_pod_name(), context().runtime.wall_time(),
                                 lease);
  };
  change_block(std::move(id), std::move(apply), std::move(reply));
}

std::string BlocksController::new_pod_name() const {
  return generate_name(spec().name_prefix, context().runtime.random(), block_suffix_length);
}

bool BlocksController::record_progress(Intent& staged) const {
  return record_block_progress(staged, state(), context().runtime.wall_time(),
                               [this] { return new_pod_name(); });
}

void BlocksController::cancel_block(std::string id, OnAnswer<BlockView> reply) {
  auto apply = [this, id](Intent& staged) -> Result<bool, Refusal> {
    const WallTime now = context().runtime.wall_time();
    // A block that has just ended keeps its result.
    const bool progressed = record_progress(staged);
    return podpool::cancel_block(staged, id, now) || progressed;
  };
  change_block(std::move(id), std::move(apply), std::move(reply));
}

void BlocksController::change_block(std::string id,
                                    std::function<Result<bool, Refusal>(Intent&)> apply,
                                    OnAnswer<BlockView> reply) {
  if (const auto refusal = this->refusal()) return reply(*refusal);
  const auto outcome = std::make_shared<Result<bool, Refusal>>();
  ledger().submit({[outcome, apply = std::move(apply)](Intent& staged) {
                     *outcome = apply(staged);
                     return outcome->has_value() && **outcome;
                   },
                   [this, outcome, id = std::move(id),
                    reply = std::move(reply)](const std::optional<Trouble>& trouble) {
                     if (trouble)
                       return reply(Refusal{Refusal::Kind::unavailable, trouble->message});
                     if (outcome->has_error()) return reply(outcome->error());
                     reply(block(id));
                   }});
}

Result<BlockView, Refusal> BlocksController::block(const std::string& id) const {
  const auto found = intent().blocks.find(id);
  if (found == intent().blocks.end()) {
    return Refusal{Refusal::Kind::not_found, fmt::format("there is no block '{}'", id)};
  }
  return view_block(id, found->second, state(), why_no_more_pods(health()));
}

Instant BlocksController::store_own_changes(Instant now) {
  if (blocks_need_recording(intent(), state(), context().runtime.wall_time())) {
    submit_own_change([this](Intent& staged) { return record_progress(staged); }, [] {});
    return never;
  }
  return intent().blocks.empty() ? never : std::min(expire_leases(), now + block_record_sweep);
}

int BlocksController::renew_lease(const std::string& name) {
  if (const auto known = lease_timers_.find(name); known != lease_timers_.end()) {
    known->second.renew();
  }
  return static_cast<int>(std::ranges::count_if(intent().blocks, [&](const auto& entry) {
    return entry.second.lease && entry.second.lease->name == name;
  }));
}

Instant BlocksController::expire_leases() {
  std::map<std::string, Duration> leases;
  for (const auto& [id, block] : intent().blocks) {
    if (!block.lease) continue;
    Duration& longest = leases[block.lease->name];
    longest = std::max<Duration>(longest, block.lease->duration);
  }
  std::erase_if(lease_timers_, [&](const auto& entry) { return !leases.contains(entry.first); });
  Instant next = never;
  for (const auto& [name, duration] : leases) {
    const SilenceTimer& timer = lease_timers_.try_emplace(name, outages()).first->second;
    next = std::min(next, timer.silent_since() + duration);
    if (!timer.has_run_out(duration)) continue;
    const auto abandon = [this, lease = name, limit = duration](Intent& staged) {
      const auto known = lease_timers_.find(lease);
      return known != lease_timers_.end() && known->second.has_run_out(limit) &&
             abandon_blocks(staged, lease, context().runtime.wall_time());
    };
    submit_own_change(abandon, [] {});
    return never;
  }
  return next;
}

std::vector<BlockView> BlocksController::blocks() const {
  const Trouble why_waiting = why_no_more_pods(health());
  std::vector<BlockView> views;
  views.reserve(intent().blocks.size());
  for (const auto& [id, block] : intent().blocks)
    views.push_back(view_block(id, block, state(), why_waiting));
  return views;
}

/// A block runs once, so one that has started keeps its pod.
Wish BlocksController::wish() const {
  const int pods = state().committed();
  const int wanted = std::max(pods, std::min(target(), spec().policy.max));
  return {0, fixed_pod_count(intent(), state()), wanted, wanted};
}

void BlocksController::complete(PoolStatus& status) const {
  for (const auto& [id, block] : intent().blocks)
    status.failed_blocks += block.state == BlockState::failed ? 1 : 0;
}

Trouble BlocksController::obstacle(const Health& health) const {
  return obstacle_to_blocks(state(), health);
}

Plan BlocksController::plan(Instant now) const { return plan_blocks(state(), intent(), now); }

bool BlocksController::still_wanted(const Plan::Create& create) const {
  return block_still_wanted(state(), intent(), create);
}

}  // namespace podpool
