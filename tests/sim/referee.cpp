#include "sim/referee.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pool/intent_format.hpp"

namespace podpool::sim {
namespace {

Intent intent_in(const std::string& text) { return text.empty() ? Intent() : *decode_intent(text); }

const Leave* leave_of(const Intent& intent, const std::string& pod) {
  const auto found = intent.leaving.find(pod);
  const bool is_leaving =
      found != intent.leaving.end() && found->second.leave.phase != LeavePhase::queued;
  return is_leaving ? &found->second.leave : nullptr;
}

}  // namespace

Referee::Referee(ModelCluster& cluster) : cluster_(cluster) {
  cluster.on_create_sent = [this](const SentWrite& write) { return on_create_sent(write); };
  cluster.on_delete_sent = [this](const SentWrite& write) { return on_delete_sent(write); };
  cluster.on_release_sent = [this](const SentWrite& write) { return on_release_sent(write); };
  cluster.pool(worker_pool).on_stored =
      cluster.pool(block_pool).on_stored = [this] { check_store(); };
}

void Referee::require(bool holds, const std::string& rule) {
  if (!holds && violation_.empty()) violation_ = rule;
}

Intent Referee::stored(const std::string& pool) const {
  return intent_in(cluster_.pool(pool).state.text);
}

ModelCluster::OnLanded Referee::on_create_sent(const SentWrite& write) {
  PoolRecord& record = records_[write.pool];
  const auto live = cluster_.pool(write.pool).live();
  std::set<std::string> others(live.begin(), live.end());
  // A repeated create can land after the first one's pod has come and gone. No client can prevent
  // that pod, so it is excused here, and must only be trimmed in the end.
  std::erase_if(others, [&](const std::string& name) { return record.times_created[name] > 1; });
  for (const std::string& name : record.on_their_way) {
    if (record.times_created[name] == 0) others.insert(name);
  }
  others.erase(write.pod);

  const Intent told = intent_in(write.told_state);
  if (write.block_command) {
    const auto first = pod_of_command_.emplace(*write.block_command, write.pod).first;
    require(first->second == write.pod, "a block got a second pod");
    const auto waits = [&](const auto& entry) {
      return entry.second.pod == write.pod && !entry.second.launched() && !entry.second.finished();
    };
    require(std::ranges::any_of(told.blocks, waits), "a block was run again, or unstored");
    require(std::ssize(others) < max_block_pods, "a create went beyond max");
  } else {
    require(std::ssize(others) < max_workers, "a create went beyond max");
    std::erase_if(others, [&](const std::string& name) { return leave_of(told, name) != nullptr; });
    const int probes = policy.variants.empty() ? 0 : 1;
    require(std::ssize(others) < told.target + probes, "a create went beyond the target");
  }
  record.on_their_way.insert(write.pod);
  return [&record, name = write.pod](bool applied, bool /*answered*/) {
    record.on_their_way.erase(record.on_their_way.find(name));
    if (applied) ++record.times_created[name];
  };
}

ModelCluster::OnLanded Referee::on_delete_sent(const SentWrite& write) {
  const auto& pods = cluster_.pool(write.pool).pods();
  const auto found = pods.find(write.pod);
  const Pod pod = found == pods.end() ? Pod{.terminating = true} : found->second;
  require(!pod.owned, "a foreign pod was deleted");
  const Intent told = intent_in(write.told_state);
  const Leave* leave = leave_of(told, pod.name);
  const bool is_due = leave != nullptr && leave->phase == LeavePhase::due;
  const bool chosen = pod.live() && pod.phase == Phase::running && !named_.contains(pod.name);
  const bool needed = write.pool == worker_pool && !is_due && write.told_live <= told.target;
  const bool is_overdue = is_due && leave->deadline && *leave->deadline <= write.at;
  // If a repeated create made it a second time, it was its namesake that was listed as busy.
  const auto& times_created = records_[write.pool].times_created;
  const bool came_back = times_created.contains(pod.name) && times_created.at(pod.name) > 1;
  const bool busy = busy_.contains(pod.name) && !is_overdue && !came_back;
  deleted_.insert(pod.name);
  return [=, this, name = pod.name](bool applied, bool answered) {
    require(!(applied && chosen && needed), "a shrink went below the target");
    require(!(applied && chosen && busy), "a busy worker was deleted before its deadline");
    if (applied && chosen && answered && !is_due) shrunk_.insert(name);
  };
}

ModelCluster::OnLanded Referee::on_release_sent(const SentWrite& write) {
  const auto& pods = cluster_.pool(write.pool).pods();
  const auto found = pods.find(write.pod);
  const bool is_spared = found != pods.end() && busy_.contains(write.pod) &&
                         !named_.contains(write.pod) && !deleted_.contains(write.pod);
  if (is_spared) {
    const WallTime evicted = found->second.ends_by - 1s * found->second.notice_seconds;
    require(write.at >= evicted + *policy.drain_timeout,
            "a busy worker lost its hook before its deadline");
  }
  return [](bool /*applied*/, bool /*answered*/) {};
}

void Referee::check_store() {
  if (!request_is_open_) {
    require(stored(worker_pool).target == target_, "an answered target was lost");
  }
  std::map<bool, int> awaiting;  // By whether it is by choice.
  for (const auto& [name, entry] : stored(worker_pool).leaving) {
    // A drain can claim one that was leaving by force.
    if (entry.leave.phase != LeavePhase::awaiting || entry.leave.reason == LeaveReason::requested)
      continue;
    require(++awaiting[is_voluntary(entry.leave.reason)] <= policy.max_surge.workers,
            "more than maxSurge left at once");
  }
  const Intent blocks = stored(block_pool);
  for (const std::string& id : blocks_) require(blocks.blocks.contains(id), "a block was lost");
}

void Referee::on_scale_sent(const std::vector<std::string>& pods) {
  request_is_open_ = true;
  const auto& times_created = records_[worker_pool].times_created;
  const auto may_count = [&](const std::string& pod) {
    const bool came_back = times_created.contains(pod) && times_created.at(pod) > 1;
    return came_back || (!removed_.contains(pod) && !shrunk_.contains(pod));
  };
  countable_ =
      static_cast<int>(std::ranges::count_if(std::set(pods.begin(), pods.end()), may_count));
  named_.insert(pods.begin(), pods.end());
}

void Referee::on_scale_answered(const ScaleRequest& request, const std::vector<std::string>& pods,
                                const ScaleEffect& outcome, int target) {
  const auto clamped = [](std::int64_t wanted) {
    return std::min<std::int64_t>(wanted, max_workers);
  };
  if (request.target) {
    require(target == clamped(*request.target), "the answer has another target");
  } else if (request.at_least) {
    require(target == clamped(std::max<std::int64_t>(target_, *request.at_least)),
            "scale_up forgot an answered target");
  } else {
    require(target <= target_, "scale_down forgot an answered target");
    require(target >= target_ - countable_, "a departure was counted twice");
  }
  for (std::size_t i = 0; i < pods.size(); ++i) {
    if (std::ranges::count(outcome.removed, request.retire[i]) > 0) removed_.insert(pods[i]);
  }
  target_ = target;
  request_is_open_ = false;
  check_store();
}

/// Until it is answered, either list may be the one in force.
void Referee::on_busy_sent(const std::set<std::string>& pods) {
  std::erase_if(busy_, [&](const std::string& pod) { return !pods.contains(pod); });
}

void Referee::on_block_answered(const std::string& id) {
  blocks_.insert(id);
  check_store();
}

std::string Referee::what_is_unsettled() const {
  const ModelPool& workers = cluster_.pool(worker_pool);
  const auto members =
      std::ranges::count_if(workers.pods(), [](const auto& entry) { return !entry.second.owned; });
  if (members != target_ || std::ssize(workers.running()) != target_) {
    return fmt::format("{} pods, {} running, target {}", members, workers.running().size(),
                       target_);
  }
  for (const std::string& name : workers.live()) {
    if (removed_.contains(name) && records_.at(worker_pool).times_created.at(name) == 1) {
      return "a retired worker is still there";
    }
    const Pod& pod = workers.pods().at(name);
    if (drained_.contains(name) && records_.at(worker_pool).times_created.at(name) == 1)
      return "a drained worker is still there";
    if (pod.node_lost) return "a worker on a lost node is still there";
    if (policy.replace_outdated && pod.template_hash != policy.hash_of(0))
      return "an outdated worker is still there";
  }
  for (const auto& entry : stored(block_pool).blocks) {
    if (!entry.second.finished()) return "a block never ended";
  }
  return cluster_.pool(block_pool).pods().empty() ? "" : "a block's pod is still there";
}

}  // namespace podpool::sim
