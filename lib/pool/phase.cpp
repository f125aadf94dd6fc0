#include "pool/phase.hpp"

namespace podpool {

PoolPhase phase_of(const PoolFacts& facts) {
  using enum PoolPhase;
  using Record = PoolFacts::Record;
  if (facts.end == PoolFacts::End::reached) return ended;

  const bool is_configured = facts.source == PoolFacts::Source::configuration;
  const bool is_new = facts.source == PoolFacts::Source::order;
  switch (facts.record) {
    case Record::unread:
      return is_new ? claiming : starting;
    case Record::damaged:
      return is_new ? name_taken : damaged;
    case Record::anothers:
      return is_configured ? waiting_for_name : name_taken;
    case Record::absent:
      // A configured pool takes over the pods that it finds, and a user's must not.
      if (!is_configured) return facts.has_pods ? name_taken : claiming;
      break;
    case Record::own:
      break;
  }
  if (facts.end == PoolFacts::End::stored) return deleting;
  if (!facts.pods_are_listed) return starting;
  if (facts.pod_template == PoolFacts::Template::revoked) return revoked;
  return facts.pod_template == PoolFacts::Template::usable ? active : no_template;
}

bool is_shown(PoolPhase phase) {
  using enum PoolPhase;
  return phase != claiming && phase != name_taken && phase != ended;
}

bool has_its_name(PoolPhase phase) {
  return is_shown(phase) && phase != PoolPhase::waiting_for_name;
}

bool may_act(PoolPhase phase) {
  using enum PoolPhase;
  return phase == active || phase == no_template || phase == revoked || phase == deleting;
}

}  // namespace podpool
