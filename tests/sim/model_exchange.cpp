#include "sim/model_exchange.hpp"

namespace podpool::sim {
namespace {

constexpr Duration hop_time = 1ms;

}  // namespace

void ModelExchange::start(ModelDeployment& replicas, ModelDaemon& daemon,
                          std::shared_ptr<ModelCall> call, OnForward on_forward) {
  daemon.process.after(
      hop_time, daemon.alive,
      [&replicas, &daemon, call = std::move(call), on_forward = std::move(on_forward)] {
        std::make_shared<ModelExchange>(replicas, daemon, call, on_forward)->step();
      });
}

ModelExchange::ModelExchange(ModelDeployment& replicas, ModelDaemon& daemon,
                             std::shared_ptr<ModelCall> call, OnForward on_forward)
    : replicas_(replicas),
      daemon_(daemon),
      daemon_alive_(daemon.alive),
      world_(daemon.backend.network.cluster.world),
      call_(std::move(call)),
      on_forward_(std::move(on_forward)),
      routing_(Routing::Effect::repeatable, call_->origin, world_.now()) {}

void ModelExchange::step() {
  using Step = Routing::Step;
  if (!call_) return;
  const Leadership leadership = daemon_.instance.leadership_of(call_->pool);
  const Step step = routing_.next(leadership, call_->demand, world_.now());
  if (step != Step::await_leader) end_attempt();
  if (step == Step::refuse) return finish(503, false);
  if (step == Step::answer_here) return answer_here();
  if (step == Step::forward) forward(leadership.other_leader->url);
  daemon_.process.after(Routing::interval, daemon_alive_,
                        [self = shared_from_this()] { self->step(); });
}

void ModelExchange::answer_here() {
  daemon_.find<ReplicasController>(call_->pool)
      ->scale(call_->request, [self = shared_from_this()](const auto& effect) {
        // A daemon that is being destroyed still calls this, but was killed and says nothing.
        self->daemon_.process.after(0s, self->daemon_alive_, [self, effect] {
          if (effect) return self->finish(200, effect->superseded);
          self->finish(effect.error().kind == Refusal::Kind::conflict ? 409 : 503, false);
        });
      });
}

void ModelExchange::forward(const std::string& url) {
  on_forward_(daemon_);
  attempt_ =
      std::make_shared<ModelCall>(ModelCall{call_->pool, call_->request, Routing::Origin::standby});
  attempt_->on_answer = [weak = weak_from_this(),
                         attempt = attempt_.get()](const ModelCall::Answer& answer) {
    const auto self = weak.lock();
    if (!self || self->daemon_alive_.expired()) return;
    self->daemon_.process.after(0s, self->daemon_alive_, [self, attempt, answer] {
      if (self->attempt_.get() == attempt) self->finish(answer.status, answer.superseded);
    });
  };
  for (const auto& leader : replicas_.slots) {
    if (leader && leader->url == url) return start(replicas_, *leader, attempt_, on_forward_);
  }
  // The address of a pod that is gone may refuse a connection, or stay silent.
  if (world_.percent(50))
    routing_.on_forward_failed(Routing::Delivery::not_sent, "refused", world_.now());
}

void ModelExchange::end_attempt() {
  if (attempt_) std::exchange(attempt_, nullptr)->demand = Routing::Demand::given_up;
}

void ModelExchange::finish(int status, bool superseded) {
  end_attempt();
  const ModelCall::Answer answer{
      status, keeps_connection(daemon_.instance.leadership().role, status), superseded};
  world_.after(hop_time,
               [call = std::exchange(call_, nullptr), answer] { call->on_answer(answer); });
}

}  // namespace podpool::sim
