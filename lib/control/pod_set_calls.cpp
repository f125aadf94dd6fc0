// The calls that a PodSet makes about pods, and what it does with their answers.

#include "base/log.hpp"
#include "control/pod_set.hpp"
#include "input/names.hpp"

namespace podpool {

void PodSet::carry_out(Plan& plan) {
  if (plan.look_up) send_lookup();
  for (const Plan::Delete& deletion : plan.deletes) send_delete(deletion);
  for (const Worker* worker : plan.releases) send_release(*worker);
  Resources room = state_.allowance().room;
  std::erase_if(plan.creates, [&](const Plan::Create& create) {
    if (state_.launches().contains(create.name)) return false;  // A repeat has its room.
    const Resources& needed = expected_.of(create.variant);
    if (needed.excess_over(room)) return true;
    room = room - needed;
    return false;
  });
  for (Plan::Create& create : plan.creates) send_create(std::move(create));
  if (const auto writes = std::ssize(plan.creates) + std::ssize(plan.deletes)) {
    context_.limiter.charge({owner_of(spec_)}, writes * call_cost::pod_write,
                            call_cost::longest_wait_for_pool);
  }
}

void PodSet::review_expected_requests(Instant now) {
  if (!context_.enforcer.budget().limits_requests()) return;
  const std::size_t variant = state_.next_variant(now);
  const Instant due = expected_.ask_again_at(variant);
  if (due > now) return client_.run_pass_by(due);
  dry_run(variant, [](const auto& /*requests*/) {});
}

void PodSet::dry_run(std::size_t variant,
                     std::function<void(const Result<Resources, Trouble>&)> done) {
  expected_.on_asked();
  writer_->dry_run(
      {.name = generate_name(spec_.name_prefix, context_.runtime.random()), .variant = variant},
      [this, hash = spec_.policy.hash_of(variant), done = std::move(done)](const auto& requests) {
        expected_.on_answer(hash, requests ? std::optional(*requests) : std::nullopt,
                            context_.runtime.now());
        mark_dirty();
        done(requests);
      });
}

void PodSet::create_within_budget(PodWriter::Creation creation, Permit permit, OnWritten done) {
  const std::size_t variant = creation.variant;
  if (!context_.enforcer.budget().limits_requests() ||
      expected_.is_known(variant, context_.runtime.now())) {
    return writer_->create(std::move(creation), std::move(permit), std::move(done));
  }
  dry_run(variant, [this, set_aside = expected_.of(variant), creation = std::move(creation),
                    permit = std::move(permit), done = std::move(done)](const auto& requests) {
    if (!requests) return done({.outcome = WriteOutcome::refused, .trouble = requests.error()});
    if (requests->excess_over(set_aside)) return done({WriteOutcome::withdrawn});
    writer_->create(creation, permit, done);
  });
}

void PodSet::look_up_cause(Instant now) {
  const auto [worker, due] = state_.cause_lookup().next(state_.roster());
  if (due > now) return client_.run_pass_by(due);
  const auto take = [this](std::optional<Trouble> cause) {
    state_.cause_lookup().on_answer(std::move(cause), context_.runtime.now(),
                                    context_.runtime.random());
    mark_dirty();
  };
  state_.cause_lookup().on_asked(*worker);
  if (!worker->pod.node.empty()) return reader_->find_cause(worker->pod, take);
  take(Trouble{Reason::starting, std::string(unseen_by_scheduler)});
}

void PodSet::send_lookup() {
  const std::string name = state_.on_lookup_sent();
  log::warn("asking for a pod that the watch has not shown", {{"pool", spec_.name}, {"pod", name}});
  writer_->look_up(name, [this](Lookup found) {
    state_.on_lookup_reply(found, context_.runtime.now());
    mark_dirty();
  });
}

void PodSet::send_create(Plan::Create create) {
  const auto is_taken = [&](const std::string& name) {
    return state_.roster().find(name) != nullptr || state_.launches().contains(name);
  };
  std::string_view reason = create.name.empty() ? "below_target" : "retry";
  if (create.name.empty()) {
    do {
      create.name = generate_name(spec_.name_prefix, context_.runtime.random());
    } while (is_taken(create.name));
  }
  if (create.purpose == Creation::Purpose::probe) reason = "probe";
  if (create.purpose == Creation::Purpose::scheduler) reason = "scheduler";
  if (!create.block_id.empty()) reason = "block";
  PodWriter::Creation creation{.name = create.name, .variant = create.variant};
  client_.fill_in(create, creation);

  const Pacer::Ticket ticket = state_.on_create_sent(create, context_.runtime.now());
  create_within_budget(
      std::move(creation),
      [this, create] { return client_.may_act() && client_.may_create(create); },
      [this, create, reason, ticket](const WriteResult& result) {
        state_.on_create_reply(create, ticket, result, context_.moment());
        reporter_.on_create(create.name, reason, result);
        mark_dirty();
      });
}

void PodSet::send_release(const Worker& worker) {
  state_.on_release_sent(worker);
  const auto may_go = [this, name = worker.pod.name] {
    const Worker* current = state_.roster().find(name);
    return client_.may_act() && current != nullptr && current->is_held() &&
           (!current->is_leaving() || current->is_free_to_leave());
  };
  writer_->release(worker.pod, may_go,
                   [this, name = worker.pod.name, uid = worker.pod.uid](const WriteResult& result) {
                     state_.on_release_reply(name, uid, result, context_.runtime.now());
                     reporter_.on_release(name, result);
                     mark_dirty();
                   });
}

void PodSet::send_delete(const Plan::Delete& deletion) {
  const Pod& pod = deletion.worker->pod;
  const Pacer::Ticket ticket =
      state_.on_delete_sent(*deletion.worker, deletion.reason, context_.runtime.now());
  writer_->remove(
      {pod.name, pod.uid, deletion.precondition == Plan::Precondition::unchanged ? pod.version : "",
       pod.grace_seconds},
      [this, name = pod.name] {
        const Worker* worker = state_.roster().find(name);
        return client_.may_act() && worker != nullptr && client_.may_delete(*worker);
      },
      [this, name = pod.name, uid = pod.uid, reason = deletion.reason,
       ticket](const WriteResult& result) {
        reporter_.on_milestones(
            state_.on_delete_reply(name, uid, ticket, result, context_.moment()));
        reporter_.on_delete(name, reason, result);
        mark_dirty();
      });
}

}  // namespace podpool
