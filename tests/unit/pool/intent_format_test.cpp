#include "pool/intent_format.hpp"

#include <gmock/gmock.h>

#include "base/system.hpp"
#include "base/text.hpp"
#include "pool/blocks/records.hpp"

namespace podpool {
namespace {

using testing::HasSubstr;

/// As a release stores it. It must never be edited: every later release has to read it.
std::string released_state(const std::string& file) {
  return std::string(trim(*read_file(PODPOOL_SOURCE_DIR "/tests/unit/pool/" + file)));
}

std::string version_1() { return released_state("state-v1.json"); }

TEST(IntentFormat, ReadsVersion1Whole) {
  const WallTime then(1'700'000'000s);
  const Intent expected{
      .serial = 42,
      .target = 6,
      .ttl = 600s,
      .busy_in_force = true,
      .retired = {{"dask-x7k2p",
                   {"0b5c6f0e-6f0a-4d0e-9a51-3c1d2f4e5a6b", "10.0.0.7", then + 500ms}}},
      .blocks = {{"run-1.0", {"parsl-bcdfghjklm", "echo \"$HOME\"\n", ~0ULL, then}},
                 {"run-1.1",
                  {"parsl-mlkjhgfdcb", "", 31, then + 1min, BlockState::failed, Block::Launch::done,
                   3, "Error"}}}};
  EXPECT_EQ(*decode_intent(version_1()), expected);
  EXPECT_EQ(encode_intent(expected), version_1());
}

TEST(IntentFormat, ReadsTheKeysThatReleaseC232028AddedWhole) {
  const WallTime then(1'700'000'000s);
  const Order order{
      .profile = "render",
      .owner = "ann",
      .parameters = {{"memory", "4Gi"}, {"scene", "alps"}},
      .secret_names = {"dask-ca.pem", "dask-worker.pem"},
      .secrets_digest = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
      .installation = "podpool"};
  const Intent expected{
      .serial = 42,
      .target = 6,
      .ttl = 600s,
      .busy_in_force = true,
      .hold = Hold{.caller = "etl-7f3a",
                   .sequence = 1'700'000'000'000'001,
                   .released = true,
                   .former = {{"etl-11c0", 7}}},
      .origin = Origin{.order = order,
                       .namespace_name = "team",
                       .mode = PoolMode::blocks,
                       .max = 50,
                       .expire_after = 300s,
                       .container = "worker"},
      .deleting = Ending(),
      .retired = {{"maps-n", {"uid-n", "10.0.0.7", then + 500ms}}},
      .leaving = {{"maps-d", {"uid-d", {LeaveReason::evicted, LeavePhase::due, then + 10min}}},
                  {"maps-f", {"uid-f", {LeaveReason::node_lost, LeavePhase::awaiting}}},
                  {"maps-g", {"uid-g", {LeaveReason::not_ready, LeavePhase::awaiting}}},
                  {"maps-h", {"uid-h", {LeaveReason::requested, LeavePhase::queued}}},
                  {"maps-j", {"uid-j", {LeaveReason::outdated, LeavePhase::awaiting}}},
                  {"maps-k", {"uid-k", {LeaveReason::lifetime, LeavePhase::awaiting}}},
                  {"maps-l", {"uid-l", {LeaveReason::variant, LeavePhase::due}}},
                  {"maps-m", {"uid-m", {LeaveReason::budget, LeavePhase::due, then + 10min}}}},
      .blocks = {{"run-1.0",
                  {.pod = "maps-b",
                   .command = "true",
                   .command_hash = 42,
                   .since = then,
                   .lease = BlockLease{"driver", 60s}}},
                 {"run-1.1",
                  {.pod = "maps-c",
                   .command_hash = 31,
                   .since = then + 1min,
                   .state = BlockState::failed,
                   .launch = Block::Launch::done,
                   .exit_code = 3,
                   .reason = "Error",
                   .end = BlockEnd::exited}}}};
  EXPECT_EQ(*decode_intent(released_state("state-v1-c232028.json")), expected);
  EXPECT_EQ(*decode_intent(encode_intent(expected)), expected);
}

TEST(IntentFormat, ReadsEachReleasedEndOfABlock) {
  for (const std::string end :
       {"Exited", "StartupTimeout", "Cancelled", "Abandoned", "Disrupted", "Deleted", "Vanished"}) {
    std::string text = released_state("state-v1-c232028.json");
    const std::string stored = "Exited";
    text.replace(text.find(stored), stored.size(), end);
    EXPECT_THAT(encode_intent(*decode_intent(text)), HasSubstr(end));
  }
}

TEST(IntentFormat, RefusesEveryTruncation) {
  const std::string text = version_1();
  for (std::size_t size = 0; size < text.size(); ++size) {
    EXPECT_THAT(decode_intent(text.substr(0, size)).error().message, HasSubstr("damaged"));
  }
}

TEST(IntentFormat, RefusesWrongValuesAndNewerVersions) {
  const auto error_with = [](const std::string& right, const std::string& wrong) {
    std::string text = version_1();
    return decode_intent(text.replace(text.find(right), right.size(), wrong)).error().message;
  };
  EXPECT_THAT(error_with("\"version\":1", "\"version\":2"), HasSubstr("newer"));
  EXPECT_THAT(error_with("\"target\":6", "\"target\":-6"), HasSubstr("target"));
  EXPECT_THAT(error_with("\"target\":6", "\"target\":\"6\""), HasSubstr("target"));
  EXPECT_THAT(error_with("\"failed\"", "\"odd\""), HasSubstr("damaged"));
}

TEST(IntentFormat, TheHashThatStateAndPodsCarryNeverChanges) {
  EXPECT_EQ(stable_hash("foobar"), 0x85944171f73967e8U);  // From FNV's published test vectors.
}

TEST(IntentFormat, BlocksStayWithinAConfigMap) {
  const PoolState state({.mode = PoolMode::blocks});
  const WallTime now(1h);
  const auto id = [](int number) { return std::string(120, 'i') + std::to_string(number); };
  Intent intent;
  int count = 0;
  for (; count < 1100; ++count) {
    intent.blocks[id(count)] = {.pod = std::string(63, 'p'),
                                .since = now,
                                .state = BlockState::failed,
                                .reason = std::string(160, '"')};
  }
  while (submit_block(intent, id(count), std::string(5000, '\x01'), "pod", now)) ++count;
  forget_old_blocks(intent, state, now);
  EXPECT_EQ(unfinished_block_count(intent), count - 1100);
  EXPECT_GT(unfinished_block_count(intent), 0);
  EXPECT_LE(encode_intent(intent).size(), max_stored_bytes);
}

}  // namespace
}  // namespace podpool
