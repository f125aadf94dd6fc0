#include "sim/model_cluster.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace podpool::sim {

WriteResult ModelPool::create(Pod made) {
  ++creates_received;
  const std::string name = made.name;
  const bool variant_is_full = variant_quota.contains(made.variant) &&
                               count_of(made.variant, {}) >= variant_quota.at(made.variant);
  // As in the API server, admission comes before the check for a duplicate.
  const auto charged = [](const auto& entry) { return !entry.second.finished(); };
  if (variant_is_full || (quota && std::ranges::count_if(pods_, charged) >= *quota)) {
    return {.outcome = WriteOutcome::refused,
            .trouble = {Reason::quota_exceeded, "exceeded quota: team"}};
  }
  if (pods_.contains(name)) return {WriteOutcome::conflict};
  made.requests += added_by_admission;
  add(std::move(made));
  const Pod& pod = pods_.at(name);
  if (kubelet.starts_pods) {
    later(kubelet.start_time / 2 + world_.up_to(kubelet.start_time / 2), pod,
          [this](const std::string& due) { schedule(due); });
  }
  return {.id = pod.uid};
}

WriteResult ModelPool::remove(const PodWriter::Deletion& deletion) {
  ++deletes_received;
  if (refuses_deletes) return {.outcome = WriteOutcome::refused, .trouble = *refuses_deletes};
  const auto found = pods_.find(deletion.name);
  if (found == pods_.end() || found->second.uid != deletion.uid) return {};
  if (!deletion.version.empty() && deletion.version != found->second.version) {
    return {WriteOutcome::conflict};
  }
  delete_with_notice(deletion.name, deletion.grace_seconds);
  return {.id = deletion.uid};
}

WriteResult ModelPool::release(const std::string& name) {
  const auto found = pods_.find(name);
  if (found == pods_.end() || found->second.node_lost) return {WriteOutcome::refused};
  released.push_back(name);
  if (found->second.terminating) stop_after(kubelet.stop_time, found->second);
  return {};
}

int ModelPool::count_of(const std::string& variant, std::optional<Phase> phase) const {
  return static_cast<int>(std::ranges::count_if(pods_, [&](const auto& entry) {
    return entry.second.variant == variant &&
           entry.second.phase == phase.value_or(entry.second.phase);
  }));
}

void ModelPool::schedule(const std::string& name) {
  const Pod& pod = pods_.at(name);
  const auto room = nodes_take.find(pod.variant);
  if (room == nodes_take.end() || count_of(pod.variant, Phase::running) < room->second)
    return start(name);
  if (pod.waiting != Reason::unschedulable) {
    edit(name, [](Pod& waiting) { waiting.waiting = Reason::unschedulable; });
  }
  later(1s, pod, [this](const std::string& due) { schedule(due); });
}

void ModelPool::set_node_lost(const std::string& name, bool lost) {
  edit(name, [&](Pod& pod) {
    if (pod.phase != Phase::running || pod.node_lost == lost) return;
    pod.node_lost = lost;
    pod.ready = !lost;
    pod.unready_since = world_.wall_time();
  });
}

void ModelPool::kill_node_of(const std::string& name) {
  on_dead_nodes_.insert(name);
  set_node_lost(name, true);
}

WriteResult ModelPool::store(const StoredState& replacement) {
  ++stores_received;
  if (replacement.version != state.version) return {WriteOutcome::conflict};
  // A write that changes nothing keeps its version, as in Kubernetes.
  if (replacement.text != state.text) state = {replacement.text, std::to_string(++version_)};
  if (on_stored) on_stored();
  return {.id = state.version};
}

WriteResult ModelPool::erase(const std::string& version) {
  if (!state.version.empty() && version != state.version) return {WriteOutcome::conflict};
  state = {};
  secrets = {};
  if (on_stored) on_stored();
  return {};
}

void ModelPool::add(Pod pod) {
  pod.uid = fmt::format("{}/{}", name_, ++version_);
  pod.pool = name_;
  pod.created = world_.wall_time();
  const std::string name = pod.name;
  publish(pods_[name] = std::move(pod), false);
}

void ModelPool::edit(const std::string& name, const std::function<void(Pod&)>& change) {
  const auto found = pods_.find(name);
  if (found == pods_.end()) return;
  change(found->second);
  publish(found->second, false);
}

void ModelPool::start(const std::string& name) {
  edit(name, [&](Pod& pod) {
    if (!pod.live() || pod.phase != Phase::pending) return;
    ++next_ip_;
    pod.ip = fmt::format("10.{}.{}.{}", next_ip_ >> 16, (next_ip_ >> 8) & 255, next_ip_ & 255);
    pod.node = "node";
    pod.phase = Phase::running;
    pod.ready = pod.was_ready = pod.has_started = true;
    if (!kubelet.exits_after) return;
    later(*kubelet.exits_after, pod,
          [this, code = kubelet.exit_code](const std::string& due) { finish(due, code); });
  });
}

void ModelPool::finish(const std::string& name, int exit_code) {
  edit(name, [&](Pod& pod) {
    if (pod.finished()) return;
    pod.phase = exit_code == 0 ? Phase::succeeded : Phase::failed;
    pod.reason = exit_code == 0 ? "Completed" : "Error";
    pod.exit_code = exit_code;
    pod.has_started = true;
  });
}

void ModelPool::evict(const std::string& name) {
  edit(name, [](Pod& pod) {
    if (pod.finished()) return;
    pod.phase = Phase::failed;
    pod.reason = "Evicted";
    pod.disrupted = true;
  });
}

void ModelPool::delete_with_notice(const std::string& name, std::optional<int> notice_seconds) {
  const auto found = pods_.find(name);
  if (found == pods_.end() || found->second.terminating) return;
  Pod& pod = found->second;
  if (pod.node.empty() || pod.finished()) return vanish(name);
  pod.terminating = true;
  pod.notice_seconds = notice_seconds.value_or(pod.grace_seconds ? 600 : 30);
  pod.ends_by = world_.wall_time() + 1s * pod.notice_seconds;
  publish(pod, false);
  // A drain hook holds it to the end, unless it is released.
  const bool is_held = pod.grace_seconds && pod.phase == Phase::running;
  stop_after(is_held ? 1s * pod.notice_seconds : kubelet.stop_time, pod);
}

void ModelPool::stop_after(Duration delay, const Pod& pod) {
  later(delay, pod, [this](const std::string& due) {
    if (on_dead_nodes_.contains(due)) return;
    finish(due, 143);
    vanish(due);
  });
}

void ModelPool::vanish(const std::string& name) {
  if (auto node = pods_.extract(name)) publish(node.mapped(), true);
}

std::vector<std::string> ModelPool::live() const {
  std::vector<std::string> names;
  for (const auto& [name, pod] : pods_) {
    if (pod.live() && !pod.owned) names.push_back(name);
  }
  return names;
}

std::vector<std::string> ModelPool::running() const {
  auto names = live();
  std::erase_if(names, [&](const auto& name) { return pods_.at(name).phase != Phase::running; });
  return names;
}

void ModelPool::publish(Pod& pod, bool deleted) {
  pod.version = std::to_string(++version_);
  for (Watchers* watchers : {&watchers_, &all_pools_}) {
    std::erase_if(*watchers, [](const auto& watcher) { return watcher.expired(); });
    for (const auto& watcher : *watchers) (*watcher.lock())({pod, deleted});
  }
}

void ModelPool::later(Duration delay, const Pod& pod,
                      std::function<void(const std::string&)> action) {
  world_.after(delay, [this, name = pod.name, uid = pod.uid, action = std::move(action)] {
    const auto found = pods_.find(name);
    if (found != pods_.end() && found->second.uid == uid) action(name);
  });
}

WriteResult ModelCluster::write_lease(const Lease& replacement) {
  if (replacement.version != lease.version) return {WriteOutcome::conflict};
  lease = replacement;
  lease_written_at[lease.address.url] = world.now();
  lease.version = std::to_string(++lease_version);
  return {.id = lease.version};
}

}  // namespace podpool::sim
