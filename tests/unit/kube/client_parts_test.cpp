#include <fmt/core.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "backend/local/command.hpp"
#include "kube/access.hpp"
#include "kube/pod_decoder.hpp"
#include "kube/proxy_variables.hpp"
#include "kube/watch_cursor.hpp"
#include "pods/pod_builder.hpp"

namespace podpool::kube {
namespace {

Pod pod_with(std::string_view status, std::string_view restart_policy = "Never") {
  return *decode_pod(
      fmt::format(
          R"({{"metadata":{{"name":"p","uid":"u"}},"status":{},"spec":{{"restartPolicy":"{}",)"
          R"("containers":[{{"name":"proxy"}},{{"name":"worker"}}]}}}})",
          status, restart_policy),
      container_named("worker"));
}

std::string running_with(std::string_view worker_state, int restarts = 0) {
  return fmt::format(
      R"({{"phase":"Running","containerStatuses":[{{"name":"proxy","state":{{"running":{{}}}}}},)"
      R"({{"name":"worker","restartCount":{},"state":{}}}]}})",
      restarts, worker_state);
}

TEST(PodDecoder, JudgesAPodByItsWorkerContainer) {
  EXPECT_EQ(pod_with(running_with(R"({"running":{}})")).phase, Phase::running);
  const std::string ended = running_with(R"({"terminated":{"exitCode":137,"reason":"OOMKilled"}})");
  EXPECT_EQ(pod_with(ended).phase, Phase::failed);
  EXPECT_EQ(pod_with(ended).exit_code, 137);
  EXPECT_EQ(pod_with(ended).reason, "OOMKilled");
  EXPECT_EQ(pod_with(ended, "OnFailure").phase, Phase::pending);
}

TEST(PodDecoder, GivesUpOnAWorkerThatKeepsRestarting) {
  constexpr std::string_view looping = R"({"waiting":{"reason":"CrashLoopBackOff"}})";
  EXPECT_EQ(pod_with(running_with(looping, 1), "OnFailure").waiting, Reason::workers_failing);
  EXPECT_EQ(pod_with(running_with(looping, 3), "OnFailure").phase, Phase::failed);
}

TEST(PodDecoder, SaysWhyAPodWaits) {
  const std::map<std::string, Reason> reasons{
      {"ContainerCreating", Reason::starting},
      {"ErrImageNeverPull", Reason::image_pull},
      {"ImagePullBackOff", Reason::image_pull},
      {"CreateContainerConfigError", Reason::container_config}};
  for (const auto& [word, reason] : reasons) {
    const std::string status =
        R"({"initContainerStatuses":[{"state":{"waiting":{"reason":")" + word + R"("}}}]})";
    EXPECT_EQ(pod_with(status).waiting, reason) << word;
  }
  const Pod pod =
      pod_with(R"({"conditions":[{"type":"PodScheduled","status":"False","message":"0/3"}]})");
  EXPECT_EQ(pod.waiting, Reason::unschedulable);
  EXPECT_EQ(pod.message, "0/3");
}

TEST(PodDecoder, TellsWhatTheClusterEndedFromWhatFailed) {
  EXPECT_TRUE(pod_with(R"({"phase":"Failed","reason":"Evicted"})").disrupted);
  const Pod rejected = pod_with(R"({"phase":"Failed","reason":"OutOfcpu"})");
  EXPECT_EQ(rejected.phase, Phase::failed);
  EXPECT_TRUE(rejected.disrupted);
  EXPECT_FALSE(pod_with(R"({"phase":"Failed","reason":"DeadlineExceeded"})").disrupted);
}

TEST(PodDecoder, NeverTakesJunkForAnEmptyList) {
  for (const char* junk : {"", "{}", "<html>", R"({"metadata":{"resourceVersion":"1"}})",
                           R"({"metadata":{"resourceVersion":"1"},"items":[{}]})"}) {
    EXPECT_FALSE(decode_pod_page(junk, nullptr)) << junk;
  }
  EXPECT_TRUE(decode_pod_page(R"({"metadata":{"resourceVersion":"1"},"items":[]})", nullptr));
}

TEST(ApiError, SortsRefusalsByTheirText) {
  const std::vector<std::tuple<int, std::string, Reason>> refusals{
      {403, "exceeded quota: team, requested: pods=1", Reason::quota_exceeded},
      {403, "failed quota: team: must specify cpu", Reason::invalid_template},
      {403, "violates PodSecurity", Reason::invalid_template},
      {403, "User cannot create resource", Reason::forbidden},
      {409, "Operation cannot be fulfilled on resourcequotas", Reason::throttled},
      {429, "Too many requests", Reason::throttled},
      {500, "resource quota evaluation timed out", Reason::api_unavailable}};
  for (const auto& [code, text, reason] : refusals) {
    net::Response response{.status = code, .body = text};
    response.headers.add("retry-after", "7");
    const ApiError error = ApiError::from_response(response);
    EXPECT_THAT(error.trouble(), testing::FieldsAre(reason, testing::HasSubstr(text), 7s));
    EXPECT_EQ(error.maybe_applied, code == 500);
  }
}

TEST(WatchCursor, ResumesAfterACutAndListsAfterAnExpiry) {
  WatchCursor cursor;
  EXPECT_EQ(cursor.step(), WatchCursor::Step::list);
  cursor.advance("7");
  EXPECT_EQ(cursor.on_watch_ended(ApiError{.message = "timed out"}, 90s, 0, 0).pause, 0s);
  EXPECT_EQ(cursor.version(), "7");
  const auto expiry = decode_watch_event(R"({"type":"ERROR","object":{"code":410}})", nullptr);
  EXPECT_FALSE(cursor.on_watch_ended(expiry.error(), 0s, 0, 0).is_trouble);
  EXPECT_EQ(cursor.step(), WatchCursor::Step::list);
}

TEST(WatchCursor, BacksOffFromWatchesThatEndAtOnce) {
  WatchCursor cursor;
  cursor.advance("7");
  const Duration first = cursor.on_watch_ended(std::nullopt, 1ms, 0, 0).pause;
  EXPECT_GT(first, 0s);
  EXPECT_EQ(cursor.on_watch_ended(std::nullopt, 1ms, 0, 0).pause, 2 * first);
  EXPECT_EQ(cursor.on_watch_ended(ApiError{.code = 429, .retry_after = 25s}, 0s, 0, 0).pause, 25s);
}

TEST(ProxyVariables, NoProxyExemptsByDomainAddressRangeAndPort) {
  const Environment environment{
      {"https_proxy", "proxy.test:3128"},
      {"NO_PROXY", ".corp.test, exact.test,192.0.2.0/25,ported.test:8443"}};
  const auto is_proxied = [&](const char* server) {
    return proxy_from_variables(*net::Url::parse(server, "https"), environment)->has_value();
  };
  for (const char* server : {"a.corp.test", "exact.test", "a.exact.test", "192.0.2.127",
                             "ported.test:8443", "localhost", "[::1]", "http://other.test"}) {
    EXPECT_FALSE(is_proxied(server)) << server;
  }
  for (const char* server : {"corp.test", "inexact.test", "192.0.2.128", "ported.test"}) {
    EXPECT_TRUE(is_proxied(server)) << server;
  }
}

TEST(Access, InAPodItBracketsAnIpv6Host) {
  const auto folder =
      std::filesystem::path(testing::TempDir()) / fmt::format("podpool-account-{}", getpid());
  std::filesystem::create_directories(folder);
  std::ofstream(folder / "token") << "secret\n";
  std::ofstream(folder / "ca.crt") << "authority";
  std::ofstream(folder / "namespace") << "team";
  const auto access = load_access(
      {.environment = {{"KUBERNETES_SERVICE_HOST", "fd00::1"}}, .service_account_dir = folder});
  std::filesystem::remove_all(folder);
  ASSERT_TRUE(access);
  EXPECT_EQ(access->endpoint.url.text(), "https://[fd00::1]:443");
  EXPECT_EQ(access->authorization, "Bearer secret");
  EXPECT_EQ(access->namespace_name, "team");
}

TEST(LocalCommand, ExpandsVariablesAsTheKubeletDoes) {
  EXPECT_EQ(expand_variables("$(A) $$(A) $$$(A) $(B) $A $( $", {{"A", "$(A)1"}}),
            "$(A)1 $(A) $$(A)1 $(B) $A $( $");
}

}  // namespace
}  // namespace podpool::kube
