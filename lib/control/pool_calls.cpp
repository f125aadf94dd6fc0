// The calls that a controller makes about pods, and what it does with their answers.

#include "base/log.hpp"
#include "control/pool_controller.hpp"
#include "input/names.hpp"

namespace podpool {

void PoolController::carry_out(Plan& plan) {
  if (plan.look_up) send_lookup();
  for (const Plan::Delete& deletion : plan.deletes) send_delete(deletion);
  for (const Worker* worker : plan.releases) send_release(*worker);
  for (Plan::Create& create : plan.creates) send_create(std::move(create));
}

void PoolController::look_up_cause(Instant now) {
  const auto [worker, due] = state_->cause_lookup().next(state_->roster());
  if (due > now) return pass_alarm_->ring_by(due);
  const auto take = [this](std::optional<Trouble> cause) {
    state_->cause_lookup().on_answer(std::move(cause), context_.runtime.now(),
                                     context_.runtime.random());
    mark_dirty();
  };
  state_->cause_lookup().on_asked(*worker);
  if (!worker->pod.node.empty()) return reader_->find_cause(worker->pod, take);
  take(Trouble{Reason::starting, std::string(unseen_by_scheduler)});
}

void PoolController::send_lookup() {
  const std::string name = state_->on_lookup_sent();
  log::warn("asking for a pod that the watch has not shown", {{"pool", spec_.name}, {"pod", name}});
  writer_->look_up(name, [this](Lookup found) {
    state_->on_lookup_reply(found, context_.runtime.now());
    mark_dirty();
  });
}

void PoolController::send_create(Plan::Create create) {
  const auto is_taken = [&](const std::string& name) {
    return state_->roster().find(name) != nullptr || state_->launches().contains(name);
  };
  std::string_view reason = create.name.empty() ? "below_target" : "retry";
  if (create.name.empty()) {
    do {
      create.name = generate_name(spec_.name_prefix, context_.runtime.random());
    } while (is_taken(create.name));
  }
  if (create.purpose == Creation::Purpose::probe) reason = "probe";
  PodWriter::Creation creation{.name = create.name, .variant = create.variant};
  if (!create.block_id.empty()) {
    reason = "block";
    creation.block_command = intent().blocks.at(create.block_id).command;
  }

  const Pacer::Ticket ticket = state_->on_create_sent(create, context_.runtime.now());
  writer_->create(
      std::move(creation),
      [this, create] { return may_act() && phase() == PoolPhase::active && still_wanted(create); },
      [this, create, reason, ticket](const WriteResult& result) {
        state_->on_create_reply(create, ticket, result, context_.moment());
        reporter_.on_create(create.name, reason, result);
        mark_dirty();
      });
}

void PoolController::send_release(const Worker& worker) {
  state_->on_release_sent(worker);
  const auto may_go = [this, name = worker.pod.name] {
    const Worker* current = state_->roster().find(name);
    return may_act() && current != nullptr && current->is_held() &&
           (!current->is_leaving() || current->is_free_to_leave());
  };
  writer_->release(worker.pod.name, may_go,
                   [this, name = worker.pod.name, uid = worker.pod.uid](const WriteResult& result) {
                     state_->on_release_reply(name, uid, result, context_.runtime.now());
                     reporter_.on_release(name, result);
                     mark_dirty();
                   });
}

void PoolController::send_delete(const Plan::Delete& deletion) {
  const Pod& pod = deletion.worker->pod;
  const Pacer::Ticket ticket =
      state_->on_delete_sent(*deletion.worker, deletion.reason, context_.runtime.now());
  writer_->remove(
      {pod.name, pod.uid, deletion.precondition == Plan::Precondition::unchanged ? pod.version : "",
       pod.grace_seconds},
      [this, name = pod.name] {
        const Worker* worker = state_->roster().find(name);
        return may_act() && worker != nullptr &&
               (phase() == PoolPhase::deleting || still_wanted(*worker));
      },
      [this, name = pod.name, uid = pod.uid, reason = deletion.reason,
       ticket](const WriteResult& result) {
        reporter_.on_milestones(
            state_->on_delete_reply(name, uid, ticket, result, context_.moment()));
        reporter_.on_delete(name, reason, result);
        mark_dirty();
      });
}

}  // namespace podpool
