#include "control/pod_set.hpp"

#include "base/log.hpp"
#include "budget/report.hpp"

namespace podpool {

PodSet::PodSet(PoolContext& context, const PoolSpec& spec, PoolState& state, PoolReporter& reporter,
               Client& client)
    : context_(context),
      spec_(spec),
      state_(state),
      reporter_(reporter),
      client_(client),
      reader_(context.backend.open_reader(spec)),
      writer_(context.backend.open_writer(spec)),
      account_(context.enforcer, owner_of(spec), spec.name, [this] { mark_dirty(); }) {
  account_.set_terms(context_.enforcer.budget().terms_of(spec_.user));
  feed_ = context_.backend.open_feed(spec_, *this);
}

void PodSet::reconfigure(const std::string& container_before) {
  account_.set_terms(context_.enforcer.budget().terms_of(spec_.user));
  if (spec_.container != container_before) {
    feed_.reset();
    feed_ = context_.backend.open_feed(spec_, *this);
  }
  state_.set_policy(spec_.policy, context_.runtime.now());
}

void PodSet::end() {
  if (state_.listed() && !state_.roster().has_pods() && state_.launches().size() == 0)
    feed_->on_pool_ended();
}

bool PodSet::writing() const {
  return state_.creates().in_flight() + state_.deletes().in_flight() > 0 ||
         !state_.launches().uncertain().empty();
}

Instant PodSet::empty_from() const {
  const bool may_have_pods = !state_.view_is_whole() || state_.roster().has_pods() ||
                             state_.launches().size() > 0 || state_.creates().in_flight() > 0;
  return may_have_pods ? never : state_.doubt_ends_at();
}

void PodSet::report_to_budget(PoolPhase phase, const Wish& wish) {
  // Pods that we may not even see are not waited for.
  if (!state_.listed() && (!watch_trouble_ || is_transient(watch_trouble_->reason))) {
    if (watch_trouble_) context_.enforcer.on_cannot_count(watch_trouble_->message);
    return;
  }
  const Instant now = context_.runtime.now();
  BudgetReport report = budget_report_of(state_, phase, wish, expected_, now);
  // Before the first answer, its share could take more from others than it will be able to use.
  if (phase == PoolPhase::active && report.wish.useful > report.pods &&
      context_.enforcer.budget().limits_requests()) {
    report.is_guess = !expected_.was_ever_asked(state_.next_variant(now));
  }
  Allowance allowance = account_.report(report);
  if (phase == PoolPhase::revoked) {
    allowance = {.kind = Allowance::Kind::decided, .share = 0, .new_pods = 0};
    allowance.places_owed.resize(static_cast<std::size_t>(std::max(0, report.counted)));
  }
  state_.set_allowance(std::move(allowance));
}

void PodSet::on_list_started() { state_.on_list_started(context_.runtime.now()); }

void PodSet::on_list_page(std::vector<Pod> pods) {
  for (Pod& pod : pods)
    reporter_.on_milestones(state_.on_pod_listed(std::move(pod), context_.moment()));
  mark_dirty();
}

void PodSet::on_list_finished() {
  state_.on_list_finished(context_.moment());
  client_.on_listed();
  mark_dirty();
}

void PodSet::on_pod_changed(Pod pod) {
  if (state_.launches().contains(pod.name))
    expected_.learn(pod.template_hash, pod.requests, context_.runtime.now());
  reporter_.on_milestones(state_.on_pod_changed(std::move(pod), context_.moment()));
  heard_from_watch();
}

void PodSet::on_pod_gone(Pod pod) {
  reporter_.on_milestones(state_.on_pod_gone(std::move(pod), context_.moment()));
  heard_from_watch();
}

void PodSet::on_watch_opened() {
  if (watch_heard_at_) reporter_.on_watch_restarted();
  if (watch_trouble_) log::info("watching pods again", {{"pool", spec_.name}});
  if (watch_trouble_) client_.on_watch_restored();
  watch_trouble_.reset();
  watch_heard_at_ = context_.runtime.now();
  mark_dirty();
}

void PodSet::on_watch_failed(const Trouble& trouble) {
  if (!watch_trouble_ || watch_trouble_->message != trouble.message) {
    log::warn("cannot watch pods", {{"pool", spec_.name}, {"error", trouble.message}});
  }
  watch_trouble_ = trouble;
  if (!watch_heard_at_) watch_heard_at_ = context_.runtime.now();
  mark_dirty();
}

void PodSet::heard_from_watch() {
  if (watch_heard_at_) watch_heard_at_ = context_.runtime.now();
  mark_dirty();
}

}  // namespace podpool
