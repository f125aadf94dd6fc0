#include "kube/exec_decoder.hpp"

#include <gtest/gtest.h>

namespace podpool::kube {
namespace {

ExecEnd end_with(const std::string& status) {
  ExecDecoder decoder;
  decoder.feed("\3" + status, true);
  return decoder.end("closed");
}

TEST(ExecDecoder, KeepsTheChannelAcrossThePiecesOfAMessage) {
  ExecDecoder decoder;
  EXPECT_FALSE(decoder.feed("\1", true));
  EXPECT_FALSE(decoder.feed("", false));
  EXPECT_FALSE(decoder.feed("\2", false));
  const auto rest = decoder.feed("\1still stderr", true).value_or(ExecEvent());
  EXPECT_EQ(rest.kind, ExecEvent::Kind::err);
  EXPECT_EQ(rest.bytes, "\1still stderr");
  EXPECT_EQ(decoder.feed("\1out", true).value_or(ExecEvent()).kind, ExecEvent::Kind::out);
}

TEST(ExecDecoder, GathersAStatusFromSeveralMessages) {
  ExecDecoder decoder;
  decoder.feed("\3{\"status\":", true);
  decoder.feed("\3\"Success\"}", true);
  EXPECT_EQ(decoder.end("closed").kind, ExecEnd::Kind::exited);
  EXPECT_EQ(decoder.end("closed").exit_code, 0);
}

TEST(ExecDecoder, ReadsTheExitCode) {
  const ExecEnd end = end_with(R"({"status": "Failure", "reason": "NonZeroExitCode",
      "details": {"causes": [{"reason": "ExitCode", "message": "3"}]}})");
  EXPECT_EQ(end.kind, ExecEnd::Kind::exited);
  EXPECT_EQ(end.exit_code, 3);
}

TEST(ExecDecoder, AnythingShortOfAStatusIsUnknown) {
  for (const char* status :
       {"", R"({"status":"Succ)", "{}", "[]", "7", R"({"status":"Failure","message":"EOF"})",
        R"({"status":"Failure","details":{"causes":[{"reason":"ExitCode","message":"x"}]}})",
        R"({"status":"Failure","details":{"causes":[{"reason":"ExitCode","message":"0"}]}})"}) {
    EXPECT_EQ(end_with(status).kind, ExecEnd::Kind::unknown) << status;
  }
}

TEST(ExecDecoder, ARefusalMeansNotStartedOnlyWithoutOutput) {
  const std::string refusal = R"({"status":"Failure","message":"container not found"})";
  EXPECT_EQ(end_with(refusal).kind, ExecEnd::Kind::not_started);
  ExecDecoder decoder;
  decoder.feed("\1hello", true);
  decoder.feed("\3" + refusal, true);
  EXPECT_EQ(decoder.end("closed").kind, ExecEnd::Kind::unknown);
}

}  // namespace
}  // namespace podpool::kube
