#include "demand/figure.hpp"

#include <gmock/gmock.h>

#include "demand/busy_probe.hpp"

namespace podpool {
namespace {

using testing::HasSubstr;

Figure from_http(std::string body, std::string pointer = "/n", int status = 200) {
  return figure_of({.pointer = std::move(pointer)}, FetchedDocument{status, std::move(body)});
}

TEST(Figure, IsANumberInAnyUsualSpelling) {
  EXPECT_EQ(*from_http(R"({"n": 7})"), 7);
  EXPECT_EQ(*from_http(R"({"n": " 7.5\n"})"), 7.5);
  EXPECT_EQ(*from_http(R"({"n": "1e3"})"), 1000);
  EXPECT_EQ(*from_http("\xEF\xBB\xBF"
                       "12\r\n",
                       ""),
            12);
  EXPECT_EQ(*from_http(R"([{"a/b": 3}])", "/0/a~1b"), 3);
}

TEST(Figure, WhatIsInDoubtIsNoNumber) {
  for (const char* value :
       {"null", "false", "true", "-1", "1e300", "18446744073709551615", "[]", "{}", R"("")",
        R"("NaN")", R"("+Inf")", R"("7 items")", R"("0x10")", "NaN"}) {
    const Figure figure = from_http(std::string(R"({"n": )") + value + "}");
    ASSERT_FALSE(figure) << value;
    EXPECT_EQ(figure.error().kind, DemandFailure::Kind::no_number) << value;
  }
  for (const char* pointer : {"/", "/-", "/1", "/99999999999999999999999", "/0/0"})
    EXPECT_FALSE(from_http("[1]", pointer)) << pointer;
  EXPECT_FALSE(from_http(""));
  EXPECT_FALSE(from_http(R"({"n": 0})", "/n", 500));
}

TEST(Figure, NoFailureQuotesTheAnswer) {
  for (const char* body : {R"({"n": "hush"})", "hush", R"({"n": {"hush": 1}})"}) {
    for (const int status : {200, 302, 401, 500})
      EXPECT_THAT(from_http(body, "/n", status).error().message, testing::Not(HasSubstr("hush")));
  }
}

TEST(Figure, APartialResultOfPrometheusIsNone) {
  const Figure figure =
      figure_of({.source = Demand::Source::prometheus},
                FetchedDocument{200, R"({"data": {"resultType": "scalar", "result": [1, "0"]},
                               "warnings": ["a store did not answer"]})"});
  EXPECT_THAT(figure.error().message, HasSubstr("a store did not answer"));
}

TEST(Figure, EveryItemGetsAPlace) {
  EXPECT_EQ(workers_for(0, 4), 0);
  EXPECT_EQ(workers_for(0.01, 4), 1);
  EXPECT_EQ(workers_for(8, 4), 2);
  EXPECT_EQ(workers_for(9, 4), 3);
  EXPECT_EQ(workers_for(2.1, 0.3), 7);
  EXPECT_EQ(workers_for(9e15, 1e-300), std::numeric_limits<int>::max());
}

TEST(BusyProbe, OnlyAClearNoIsIdle) {
  using enum BusyAnswer::Kind;
  EXPECT_EQ(busy_answer_of(0).kind, busy);
  EXPECT_EQ(busy_answer_of(1).kind, idle);
  for (const int code : {2, 7, 127, 137}) EXPECT_EQ(busy_answer_of(code).kind, unclear);

  const auto said = [](const char* body) {
    return busy_answer_of(FetchedDocument{200, body}, "").kind;
  };
  for (const char* body : {"true", "2", "0.5"}) EXPECT_EQ(said(body), busy) << body;
  for (const char* body : {"false", "0"}) EXPECT_EQ(said(body), idle) << body;
  for (const char* body : {"", "null", "-1", "idle"}) EXPECT_EQ(said(body), unclear) << body;
}

}  // namespace
}  // namespace podpool
