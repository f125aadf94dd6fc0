#include "config/config.hpp"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "config/dask_variables.hpp"
#include "pods/pod_builder.hpp"

namespace podpool {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

Result<Config> config_of(const std::string& text) {
  return read_input([&] {
    const Document document = Document::parse(text, "f");
    return read_config(document.root(), {});
  });
}

std::string error_of(const std::string& text) {
  const auto config = config_of(text);
  return config ? "accepted" : config.error().message;
}

std::string pool_with(const std::string& lines) { return "pools:\n  a:\n    max: 3\n    " + lines; }

Json template_of(const std::string& lines) {
  const auto config = config_of(pool_with(lines));
  if (!config) throw std::runtime_error(config.error().message);
  return config->pools.at(0).pod_template.json();
}

Json yaml(const std::string& text) {
  const Document document = Document::parse(text, "f");
  return document.root().json();
}

TEST(Yaml, TypesOnlyUnquotedScalars) {
  EXPECT_EQ(yaml(R"([true, "true", on, y, 0644, 0x1F, 1.5, "12", 500m, .inf, ~, !!str 3])"),
            R"([true, "true", true, "y", 420, 31, 1.5, "12", "500m", ".inf", null, "3"])"_json);
}

TEST(Yaml, AppliesAnchorsAndMergeKeys) {
  EXPECT_EQ(yaml("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}")["c"],
            R"({"x": 3, "y": 1, "z": 2})"_json);
}

TEST(Yaml, ReadsFilesAsPeopleSaveThem) {
  const Json clean = yaml("a:\n  b: |\n    text\n");
  for (const char* text :
       {"\uFEFFa:\r\n  b: |\r\n    text\r\n", "---\n# note\na:\n  b: |\n    text\n---\n",
        "a:\n  b: |\n    text", "a:\r  b: |\r    text\r", "{\n\t\"a\": {\"b\": \"text\\n\"}\n}"}) {
    EXPECT_EQ(yaml(text), clean) << text;
  }
  EXPECT_EQ(yaml("{\n// note\n\"a\": 1 /* why */}"), R"({"a": 1})"_json);
  EXPECT_EQ(yaml("{\"a\": 1 // why\n}"), R"({"a": 1})"_json);
  EXPECT_EQ(yaml(R"({"a": "\ud83d\ude00"})")["a"], "😀");
}

TEST(Yaml, RefusesWhatWouldBeSilentlyMisread) {
  EXPECT_EQ(error_of("a: 1\nb: 2\na: 3"), "f:3: a: this key is given twice");
  EXPECT_EQ(error_of("a: 1\nb: \"open\nc: 2\n"), "f:2: a quote is never closed");
  EXPECT_THAT(error_of("a: 1\n---\nb: 2"), StartsWith("f:3: a second YAML document"));
  EXPECT_THAT(error_of("a: &a [*a]"), HasSubstr("contains itself"));
  EXPECT_THAT(error_of(std::string(5000, '[')), HasSubstr("nested"));
  EXPECT_THAT(error_of("a:\n  b:\n\tc: 1\n  d: 2"), HasSubstr("line 3 is indented with a tab"));
  EXPECT_THAT(error_of("a:\u00A01\nb: 2"), HasSubstr("line 1 has a no-break space"));
  EXPECT_THAT(error_of(","), HasSubstr("stray"));
}

TEST(Config, NamesFileLineKeyAndCause) {
  const std::map<std::string, std::string> errors{
      {"shrinkDealy: 3s", "f:4: pools.a.shrinkDealy: unknown key; did you mean 'shrinkDelay'?"},
      {"min: 4", "f:4: pools.a.min: must not exceed max (3)"},
      {"min: few", "f:4: pools.a.min: must be a whole number, not text"},
      {"mode: block", "f:4: pools.a.mode: unknown value 'block'; did you mean 'blocks'?"},
      {"selector: ''", "f:4: pools.a.selector: an empty selector"},
      {"min: 1", "f:2: pools.a: needs one of"},
      {"worker: {}", "f:4: pools.a.worker: container 'worker' needs an `image`"},
      {"worker:\n      memory: 4GB", "f:5: pools.a.worker.memory: '4GB' is not a quantity"},
      {"worker: {cpu: {request: 2, limit: 1}}", "f:4: pools.a.worker.cpu.request: must not exceed"},
      {"selector: x\n    worker: {image: i}", "f:4: pools.a.selector: 'x' does not match"},
      {"mode: blocks\n    worker: {image: i}", "f:4: pools.a.mode: a blocks pool runs"},
      {"template: {spec: {restartPolicy: Always, containers: [{name: w}]}}",
       "f:4: pools.a.template.spec.restartPolicy: with Always"}};
  for (const auto& [lines, error] : errors)
    EXPECT_THAT(error_of(pool_with(lines)), StartsWith(error));
  EXPECT_THAT(error_of("pools: {a: {worker: {image: i}}}"),
              StartsWith("f:1: pools.a.max: is required"));
  EXPECT_THAT(error_of("listen: ':80'\npools: {}"), HasSubstr("needs `auth.tokens`"));
}

TEST(Config, RefusesPoolsThatWouldSharePods) {
  const std::string pools =
      "pools:\n  a: {max: 1, selector: app=x, worker: {image: i}}\n"
      "  b: {max: 1, selector: 'app=x,gpu=yes', worker: {image: i}";
  EXPECT_EQ(error_of(pools + "}"),
            "f:2: pools.a.selector: 'app=x' also matches the pods of pool 'b'");
  EXPECT_EQ(error_of(pools + ", namespace: elsewhere}"), "accepted");
}

TEST(PodBuilder, BuildsTheWholeShortForm) {
  Json built = template_of(R"(worker:
      image: i
      imagePullPolicy: Never
      imagePullSecrets: [pull]
      namePrefix: w-
      command: [run]
      args: [1.10, $(POD_NAME)]
      initScript: echo $HOME
      env: {N: 2, S: {secretKeyRef: {name: s, key: k}}}
      ports: {http: 80}
      cpu: {request: 0.5, limit: 2}
      memory: {limit: 4Gi, reserve: 1Gi}
      gpu: 1
      devices: {example.com/fpga: 2}
      shmSize: 1Gi
      volumeClaims: [{claim: my.data, mountPath: /data, readOnly: true}]
      nodeSelector: {ssd: true}
      tolerations: [{key: gpu, operator: Exists}]
      serviceAccount: sa
      runAsUser: 1000
      runAsGroup: 0
      runAsNonRoot: false
      gracePeriod: 1m
      labels: {team: 7}
      annotations: {note: "a: b"})");
  built["metadata"]["annotations"].erase(template_hash_annotation);
  EXPECT_EQ(built, yaml(R"(
metadata: {generateName: w-, labels: {podpool/pool: a, team: "7"}, annotations: {note: "a: b", podpool/container: worker}}
spec:
  restartPolicy: Never
  terminationGracePeriodSeconds: 60
  imagePullSecrets: [{name: pull}]
  nodeSelector: {ssd: "true"}
  tolerations: [{key: gpu, operator: Exists}]
  serviceAccountName: sa
  securityContext: {runAsUser: 1000, runAsGroup: 0, runAsNonRoot: false}
  volumes:
    - {name: shm, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
    - {name: claim-0, persistentVolumeClaim: {claimName: my.data}}
  containers:
    - name: worker
      image: i
      imagePullPolicy: Never
      command: [/bin/sh, -c, "echo $$HOME\nexec \"$$@\"", worker]
      args: [run, "1.10", $(POD_NAME)]
      env:
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        - {name: N, value: "2"}
        - {name: S, valueFrom: {secretKeyRef: {name: s, key: k}}}
      ports: [{name: http, containerPort: 80}]
      resources:
        requests: {cpu: 500m, memory: 3Gi, nvidia.com/gpu: "1", example.com/fpga: "2"}
        limits: {cpu: "2", memory: 4Gi, nvidia.com/gpu: "1", example.com/fpga: "2"}
      volumeMounts: [{name: shm, mountPath: /dev/shm}, {name: claim-0, mountPath: /data, readOnly: true}]
)"));
}

TEST(PodBuilder, AReserveNeverTakesARequestToZero) {
  const Json built = template_of("worker: {image: i, memory: {limit: 1Gi, reserve: 1Gi}}");
  EXPECT_EQ(text_at(worker_container(built), "/resources/requests/memory"), "512Mi");
}

TEST(PodBuilder, AddsVariablesToTheAnnotatedContainerAndKeepsTheUsersOwn) {
  const Json built = template_of(R"(template:
      metadata: {annotations: {kubectl.kubernetes.io/default-container: b}}
      spec: {containers: [{name: a, image: i}, {name: b, image: i, env: [{name: POD_IP, value: 1}]}]})");
  EXPECT_TRUE(value_at(built, "/spec/containers/0/env").is_null());
  EXPECT_EQ(text_at(built, "/spec/containers/1/env/0/name"), "POD_NAME");
  EXPECT_EQ(value_at(built, "/spec/containers/1/env/1"), yaml("{name: POD_IP, value: '1'}"));
}

TEST(PodBuilder, TheTemplateHashFollowsMeaningAndNeverChangesBetweenReleases) {
  const auto hash = [](const std::string& lines) {
    return text_at(template_of(lines), "/metadata/annotations/podpool~1template-hash");
  };
  EXPECT_EQ(hash("worker: {image: i, cpu: 0.5}"),
            hash("worker:\n      cpu: 500m\n      image: 'i'"));
  EXPECT_NE(hash("worker: {image: i}"), hash("worker: {image: j}"));
  // Otherwise an upgrade would mark every worker outdated.
  EXPECT_EQ(hash("worker: {image: i}"), "de24f51df87b7a34");
}

TEST(DaskVariables, DefineOnePoolWithTodaysCommand) {
  const auto config = config_from_dask_variables(
      {{"WORKER_RESOURCES", "{'limits': {'cpu': 1, 'memory': '2G'}}"}, {"WORKER_IMAGE", ""}}, {});
  const PoolSpec& pool = config->pools.at(0);
  EXPECT_EQ(
      pool.name + " " + pool.namespace_name + " " + pool.selector.text() + " " + pool.name_prefix,
      "dask dask app=dask,component=worker dask-worker-");
  EXPECT_EQ(pool.policy.max, 100);
  const Json container = worker_container(pool.pod_template.json());
  EXPECT_EQ(container["image"], "daskdev/dask:latest");
  EXPECT_EQ(container["resources"], yaml("limits: {cpu: '1', memory: 2G}"));
  EXPECT_EQ(container["args"],
            yaml("[dask, worker, 'tcp://dask-scheduler:8786', --nworkers, '1', --nthreads, '1', "
                 "--host, '[$(POD_IP)]', --name, $(POD_NAME), --death-timeout, '60', "
                 "--memory-limit, '2000000000']"));
}

TEST(DaskVariables, AnErrorNamesTheVariable) {
  const Environment wrong{{"WORKER_MAX", "many"},
                          {"WORKER_LABELS", "a b"},
                          {"NAMESPACE", "A"},
                          {"WORKER_RESOURCES", "{'limit': {}}"},
                          {"WORKER_NAME_PREFIX", "_"}};
  for (const auto& setting : wrong) {
    EXPECT_THAT(config_from_dask_variables({setting}, {}).error().message,
                StartsWith(setting.first));
  }
}

}  // namespace
}  // namespace podpool
