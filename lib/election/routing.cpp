#include "election/routing.hpp"

#include <algorithm>

namespace podpool {

Routing::Step Routing::next(const Leadership& leadership, Demand demand, Instant now) {
  using enum Leadership::Role;
  // Its caller may have sent newer requests since, which this one must not undo.
  if (demand == Demand::given_up && effect_ != Effect::none) {
    cause_ = "the caller closed the connection before the request's turn came";
    return Step::refuse;
  }
  const LeaderAddress* other = leadership.other_leader;
  if (forwarding_to_) {
    if (other != nullptr && other->url == forwarding_to_) return Step::await_leader;
    // The address of a pod that is gone stays silent, and the next leader can answer much sooner.
    end_attempt(Delivery::in_doubt, "the leader changed");
    deadline_ = std::min(now + patience, last_deadline_);
  }
  if (delivery_ == Delivery::in_doubt && effect_ == Effect::once) return Step::refuse;
  if (leadership.role == leader || leadership.role == lapsed_leader) return Step::answer_here;

  if (other == nullptr || leadership.role == stopping) cause_.clear();
  if (leadership.role == stopping || now >= deadline_) return Step::refuse;
  if (other == nullptr || origin_ == Origin::standby || now < retry_at_) return Step::wait;
  forwarding_to_ = other->url;
  return Step::forward;
}

void Routing::on_forward_failed(Delivery delivery, const std::string& cause, Instant now) {
  end_attempt(delivery, "cannot reach the leader: " + cause);
  retry_at_ = now + interval;
}

void Routing::end_attempt(Delivery delivery, std::string cause) {
  forwarding_to_.reset();
  delivery_ = std::max(delivery_, delivery);
  cause_ = std::move(cause);
}

bool keeps_connection(Leadership::Role role, int status) {
  return status != 503 && role != Leadership::Role::lapsed_leader;
}

}  // namespace podpool
