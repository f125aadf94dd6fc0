#include "pool/phase.hpp"

#include <gtest/gtest.h>

namespace podpool {
namespace {

using Source = PoolFacts::Source;
using Record = PoolFacts::Record;

PoolPhase phase_with(Source source, Record record, bool has_pods = false) {
  return phase_of(
      {.source = source, .record = record, .pods_are_listed = true, .has_pods = has_pods});
}

TEST(PoolPhase, AConfiguredPoolTakesOverThePodsOfItsNameAndAUsersDoesNot) {
  EXPECT_EQ(phase_with(Source::configuration, Record::absent, true), PoolPhase::active);
  EXPECT_EQ(phase_with(Source::order, Record::absent, true), PoolPhase::name_taken);
  EXPECT_EQ(phase_with(Source::order, Record::absent), PoolPhase::claiming);
}

TEST(PoolPhase, StateThatMayBeAnothersIsNeitherActedOnNorShownToTheUserWhoAsked) {
  for (const Record record : {Record::unread, Record::damaged, Record::anothers}) {
    EXPECT_FALSE(is_shown(phase_with(Source::order, record)));
    EXPECT_TRUE(is_shown(phase_with(Source::configuration, record)));
    for (const Source source : {Source::configuration, Source::order, Source::record}) {
      EXPECT_FALSE(may_act(phase_with(source, record)));
    }
  }
  EXPECT_EQ(phase_with(Source::record, Record::damaged), PoolPhase::damaged);
}

TEST(PoolPhase, APoolThatIsBeingDeletedSaysSoBeforeItsPodsAreListed) {
  PoolFacts facts{.source = Source::record, .record = Record::own};
  EXPECT_EQ(phase_of(facts), PoolPhase::starting);
  facts.end = PoolFacts::End::stored;
  EXPECT_EQ(phase_of(facts), PoolPhase::deleting);
}

}  // namespace
}  // namespace podpool
