#include "profiles/owner_names.hpp"

#include <gtest/gtest.h>

#include "input/names.hpp"

namespace podpool {
namespace {

std::string repeated(std::string_view text, int times) {
  std::string whole;
  for (int i = 0; i < times; ++i) whole += text;
  return whole;
}

// What KubeSpawner gave for these names, at its commit 4161d54 with escapism 1.1.0.
TEST(OwnerNames, AreSpeltAsKubeSpawnerSpellsThem) {
  const std::vector<std::array<std::string, 3>> cases{
      {"maps", "maps", "maps"},
      {"a-b", "a-b", "a-2db"},
      {"a--b", "a-b---90827a2e", "a-2d-2db"},
      {"Maps", "maps---119e66d1", "-4daps"},
      {"maps@example.org", "maps-example-org---6d59a797", "maps-40example-2eorg"},
      {"7up", "x-7up---be39b1e7", "7up"},
      {"-a-", "a---a75a468f", "-2da-2d"},
      {"a.b_c", "a-b-c---5b8f934a", "a-2eb-5fc"},
      {"карта", "x---7566e3f4", "-d0-ba-d0-b0-d1-80-d1-82-d0-b0"},
      {"地图 team", "team---7404ebef", "-e5-9c-b0-e5-9b-be-20team"},
      {"Ünï", "n---216999f2", "-c3-9cn-c3-af"},
      {"\u212A\u0130x", "ki-x---b0282067", "-e2-84-aa-c4-b0x"},
      {"@", "x---c3641f85", "-40"},
      {repeated("a", 48), repeated("a", 48), repeated("a", 48)},
      {repeated("a", 49), repeated("a", 37) + "---8f9bec6a", repeated("a", 49)},
      {repeated("m", 100), repeated("m", 37) + "---f6449b4f", repeated("m", 100)},
      {repeated("9", 100), "x-" + repeated("9", 35) + "---3d92c406", repeated("9", 100)},
      {repeated("a", 36) + repeated("-b", 30), repeated("a", 36) + "---ef008393",
       repeated("a", 36) + repeated("-2db", 30)},
      {repeated("1", 34) + "-" + repeated("b", 20), "x-" + repeated("1", 34) + "----351295bb",
       repeated("1", 34) + "-2d" + repeated("b", 20)},
  };
  for (const auto& [name, slug, escaped] : cases) {
    EXPECT_EQ(slug_of(name), slug);
    EXPECT_EQ(escaped_name_of(name), escaped);
    EXPECT_TRUE(is_label_value(slug_of(name)));
  }
}

TEST(OwnerNames, ANameThatEscapesLikeAnothersIsNoUsers) {
  EXPECT_EQ(escaped_name_of("\r0\t0"), escaped_name_of("\u0410"));
  EXPECT_FALSE(is_user_name("\r0\t0"));
}

}  // namespace
}  // namespace podpool
