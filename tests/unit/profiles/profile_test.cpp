#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "config/config.hpp"
#include "pods/pod_builder.hpp"
#include "pods/requests.hpp"
#include "profiles/orders.hpp"

namespace podpool {
namespace {

using testing::HasSubstr;

Result<Config> with_profile(const std::string& body, const std::string& rest = "") {
  return read_input([&] {
    const Document document =
        Document::parse("profiles:\n  p: {max: 3, " + body + "}\n" + rest, "f");
    return read_config(document.root(), {});
  });
}

std::string fault_of(const std::string& body) {
  const auto config = with_profile("parameters: {x: {}}, " + body);
  return config ? "" : config.error().message;
}

std::string checked(const std::string& parameter, const std::string& value) {
  const auto config = with_profile("worker: {image: i}, parameters: {x: " + parameter + "}");
  const auto values = config->profiles.at(0).complete({{"x", value}});
  return values ? values->at("x") : values.error().message;
}

TEST(Profile, AValueIsCheckedAndTheErrorSaysWhatIsAllowed) {
  const std::string threads = "{type: integer, min: 1, max: 8}";
  EXPECT_EQ(checked(threads, "08"), "8");
  for (const char* wrong : {"9", "0", "2.5", "", "1e1", "99999999999999999999"}) {
    EXPECT_EQ(checked(threads, wrong),
              "parameters.x: must be a whole number, at least 1, at most 8");
  }
  EXPECT_EQ(checked("{type: quantity, max: 32Gi}", "2048Mi"), "2Gi");
  EXPECT_THAT(checked("{type: quantity, max: 32Gi}", "1T"), HasSubstr("at most 32Gi"));
  EXPECT_EQ(checked("{choices: [a, 1.10]}", "b"), "parameters.x: must be one of a, 1.10");
  EXPECT_EQ(checked("{type: address}", "tls://[::1]:80"), "tls://[::1]:80");
  for (const char* wrong : {"host", "--preload=x:1", "h:1/x", "h:70000", "tcp://a b:1"}) {
    EXPECT_THAT(checked("{type: address}", wrong), HasSubstr("an address like")) << wrong;
  }
  EXPECT_THAT(checked("{}", "a\nb"), HasSubstr("one line"));
}

TEST(Profile, APatternMustMatchTheWholeValueAndCannotBeMadeSlow) {
  EXPECT_EQ(checked("{pattern: 'ours/.+|plain'}", "ours/a"), "ours/a");
  for (const char* wrong : {"theirs/ours/a", "plainly"}) {
    EXPECT_THAT(checked("{pattern: 'ours/.+|plain'}", wrong), HasSubstr("that matches ours/.+"));
  }
  EXPECT_THAT(checked("{pattern: '(a+)+b'}", std::string(1000, 'a')), HasSubstr("that matches"));
}

TEST(Profile, AValueStaysTextInsideItsString) {
  const auto config = with_profile(R"x(parameters: {x: {}, n: {type: integer, default: 2}},
      worker: {image: i, gpu: "{{n}}", args: ["{{x}}", "-t{{ n }}", "{{n}}", 1.10, "$(POD_NAME)"],
               env: {X: "<{{x}}>"}, annotations: {x: "{{x}}"}})x");
  const std::string value = R"x(", "privileged": true} $(POD_IP) $$ {{n}} $)x";
  const auto pool = spec_for_order(*config, "mine", {"p", "ann", {{"x", value}}});
  const Json container = worker_container(pool->pod_template.json());
  std::vector<std::string> args;
  for (const Json& word : container["args"]) {
    args.push_back(expand_variables(text_at(word, ""), {{"POD_NAME", "pod"}, {"POD_IP", "ip"}}));
  }
  EXPECT_THAT(args, testing::ElementsAre(value, "-t2", "2", "1.10", "pod"));
  EXPECT_EQ(expand_variables(text_at(container, "/env/2/value"), {{"POD_IP", "ip"}}),
            "<" + value + ">");
  EXPECT_EQ(text_at(pool->pod_template.json(), "/metadata/annotations/x"), value);
  EXPECT_EQ(pool->pod_requests[Resource::gpu], 2);
}

TEST(Profile, APlaceholderIsRefusedWhereNoValueIsSafe) {
  EXPECT_EQ(fault_of("worker: {image: '{{y}}'}"),
            "f:2: profiles.p.worker.image: {{y}} is not among the profile's `parameters`, nor "
            "owner, owner.slug or owner.escaped");
  for (const char* shell_text : {
           "worker: {image: i, command: [a], initScript: 'echo {{x}}'}",
           "worker: {image: i, command: [/bin/bash, -lc], args: ['echo {{x}}']}",
           "worker: {image: i, command: [bash, -ceo, pipefail, '{{x}}']}",
           "worker: {image: i, command: [bash, -c, -o, pipefail, '{{x}}']}",
           "worker: {image: i, command: [sh, -c, 'exec $@', --, su, me, -c, '{{x}}']}",
           "worker: {image: i, command: [tini, --, sh, -e, -c, --, '{{x}}']}",
           "worker: {image: i, command: [sh, -c, 'echo $(B)'], env: {A: '{{x}}', B: $(A)}}",
           "worker: {image: i, command: [sh, -c]}, variants: [{name: v, worker: {args: "
           "['{{x}}']}}]",
           "template: {spec: {containers: [{name: c, image: i, readinessProbe: {exec: {command: "
           "[sh, -c, '{{x}}']}}}]}}",
       }) {
    EXPECT_THAT(fault_of(shell_text), HasSubstr("{{x}} stands in shell text")) << shell_text;
  }
  EXPECT_THAT(fault_of("worker: {image: i, args: ['$({{x}})']}"), HasSubstr("name a variable"));
  EXPECT_THAT(fault_of("worker: {image: i, args: ['${{x}}']}"), HasSubstr("name a variable"));
  EXPECT_THAT(fault_of("worker: {image: i, env: {'{{x}}': a}}"), HasSubstr("in a key"));
  EXPECT_THAT(fault_of("namespace: '{{x}}', worker: {image: i}"), HasSubstr("the same for every"));
  EXPECT_EQ(fault_of(R"(worker: {image: i, command: [sh, -c, 'echo "$1" "$A"', sh, '{{x}}'],
                                 env: {A: '{{x}}'}})"),
            "");
}

TEST(Profile, NoLabelPutsItsPodsInAnotherPool) {
  const auto config =
      with_profile("parameters: {x: {}}, worker: {image: i, labels: {app: '{{x}}'}}",
                   "pools: {web: {max: 1, selector: app=web, worker: {image: i}}}");
  EXPECT_EQ(spec_for_order(*config, "mine", {"p", "ann", {{"x", "web"}}}).error().message,
            "its pods would match the selector of pool 'web'");
  EXPECT_THAT(fault_of("worker: {image: i, labels: {podpool/pool: '{{x}}'}}"),
              HasSubstr("does not match the labels"));
}

TEST(Budget, CountsRequestsAsTheSchedulerDoes) {
  const Document pod = Document::parse(R"(
    spec:
      overhead: {cpu: 100m}
      initContainers:
        - {restartPolicy: Always, resources: {requests: {cpu: 1, memory: 1Ki}}}
        - {resources: {requests: {memory: 8Ki}}}
      containers:
        - {resources: {requests: {cpu: 500m}, limits: {cpu: 2, memory: 2Ki, nvidia.com/gpu: 1}}})",
                                       "");
  EXPECT_EQ(requests_of(pod.root().json()), Resources(1, 1600, 9 * 1024, 1));
}

}  // namespace
}  // namespace podpool
