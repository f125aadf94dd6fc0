#include <fmt/core.h>
#include <gmock/gmock.h>

#include "config/config.hpp"

namespace podpool {
namespace {

using testing::HasSubstr;

/// The pool that a user gets for this value of `queue`.
Result<PoolSpec> users_pool(std::string_view keys, const std::string& queue = "a") {
  const auto config = read_input([&] {
    const Document document =
        Document::parse(fmt::format("profiles: {{p: {{max: 1, worker: {{image: i}}, {}, "
                                    "parameters: {{queue: {{default: a, pattern: '.*'}}}}}}}}",
                                    keys),
                        "f");
    return read_config(document.root(), {});
  });
  if (!config) return config.error();
  return config->profiles.front().pool_for("mine", {{"queue", queue}}, "ann@example.org");
}

TEST(DemandValues, CannotChooseTheHostOrTheCredentials) {
  for (const char* url : {"{{queue}}", "http://{{queue}}/", "http://broker{{queue}}/",
                          "http://broker:{{queue}}/", "http://{{owner}}.svc/", "h{{queue}}://b/"}) {
    EXPECT_THAT(users_pool(fmt::format("demand: {{http: {{url: '{}'}}}}", url)).error().message,
                HasSubstr("cannot choose the source's scheme, host or port"));
  }
  for (const char* keys : {"demand: {http: {url: 'http://b/', tokenFile: '{{queue}}'}}",
                           "busyProbe: {exec: [sh, -c, '{{queue}}']}"}) {
    EXPECT_THAT(users_pool(keys).error().message, HasSubstr("the same for every pool"));
  }
}

TEST(DemandValues, StayOneNameInAUrlAndAPointer) {
  const char* keys =
      "demand: {http: {url: 'http://b/%2f/{{queue}}?u={{owner}}', pointer: '/{{queue}}'}}";
  const auto demand = users_pool(keys, "../x?y#~")->demand;
  EXPECT_EQ(demand->fetch.target, "/%2f/..%2Fx%3Fy%23~?u=ann%40example.org");
  EXPECT_EQ(demand->pointer, "/..~1x?y#~0");
  EXPECT_FALSE(users_pool(keys, ".."));
}

TEST(DemandValues, StayOneStringInAQuery) {
  const auto with_query = [](const char* query, const char* value) {
    return users_pool(
        fmt::format("demand: {{prometheus: {{url: 'http://p', query: '{}'}}}}", query), value);
  };
  EXPECT_EQ(with_query(R"(n{q="{{queue}}"})", R"(a"})")->demand->fetch.target,
            "/api/v1/query?query=n%7Bq%3D%22a%5C%22%7D%22%7D");
  EXPECT_EQ(with_query(R"(n{q=~"{{queue}}"})", ".")->demand->fetch.target,
            "/api/v1/query?query=n%7Bq%3D~%22%5C%5C.%22%7D");
  for (const char* query : {"{{queue}}", R"(n{a="b"} + {{queue}})", "n{q=`{{queue}}`}"})
    EXPECT_THAT(with_query(query, "a").error().message, HasSubstr("in double quotes"));
}

}  // namespace
}  // namespace podpool
