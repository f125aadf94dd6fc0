#pragma once

#include <cstdint>

/// Where a pool is in its life. All that depends on that asks `phase_of`.
namespace podpool {

enum class PoolPhase : std::uint8_t {
  claiming,          // A user has asked for it, and its record is not known to be stored.
  name_taken,        // A user has asked for it, but the name has another pool's state or pods.
  starting,          // Its pods or its stored state are yet to be read.
  waiting_for_name,  // It is configured, and the stored state of its name is a user's pool's.
  damaged,           // Its stored state cannot be read.
  active,
  no_template,  // Its profile no longer gives it one. It keeps its pods, and makes none.
  revoked,      // Its profile no longer admits its owner. It makes no pods, and its workers leave.
  deleting,     // Its pods go, and then its record.
  ended,
};

struct PoolFacts {
  enum class Source : std::uint8_t {
    configuration,
    order,   // A user's call, and its record has not been seen yet.
    record,  // A user's pool whose record was seen.
  };
  /// What is stored under its name.
  enum class Record : std::uint8_t { unread, damaged, absent, own, anothers };
  enum class Template : std::uint8_t { usable, missing, revoked };
  enum class End : std::uint8_t { not_asked_for, stored, reached };

  Source source = Source::configuration;
  Record record = Record::unread;
  Template pod_template = Template::usable;
  End end = End::not_asked_for;
  bool pods_are_listed = false;
  bool has_pods = false;
};

PoolPhase phase_of(const PoolFacts& facts);

/// Whether callers can find it.
bool is_shown(PoolPhase phase);
/// While a name is in dispute, the pods that it selects may be another's.
bool has_its_name(PoolPhase phase);
/// Whether it may delete pods and store changes of its own. Only an active pool makes pods.
bool may_act(PoolPhase phase);

}  // namespace podpool
