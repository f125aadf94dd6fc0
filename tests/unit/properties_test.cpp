#include "fuzz/properties.hpp"

#include <gtest/gtest.h>

#include <random>

#include "base/text.hpp"

namespace podpool::fuzz {
namespace {

std::string mutated(const std::vector<std::string>& samples, std::mt19937& generator) {
  const auto any_sample = [&] { return samples[generator() % samples.size()]; };
  std::string text = any_sample();
  for (auto edits = generator() % 4; edits > 0; --edits) {
    const std::string donor = any_sample();
    std::string patch = donor.substr(generator() % donor.size(), generator() % 5);
    if (generator() % 8 == 0) patch = std::string(1, static_cast<char>(generator()));
    const auto at = generator() % (text.size() + 1);
    text.replace(at, generator() % 3, patch);
  }
  return text;
}

class Parsers : public testing::TestWithParam<const char*> {};

TEST_P(Parsers, KeepTheirPropertiesOnMutatedInput) {
  const Property& property = properties().at(GetParam());
  constexpr int rounds = 3000;
  std::mt19937 generator(1);
  int accepted = 0;
  for (int round = 0; round < rounds; ++round) {
    const std::string input = mutated(property.samples, generator);
    ASSERT_NO_THROW(accepted += property.check(input) ? 1 : 0) << printable(input);
  }
  EXPECT_GT(accepted, rounds / 20);
  EXPECT_LT(accepted, rounds);
}

INSTANTIATE_TEST_SUITE_P(All, Parsers,
                         testing::Values("selector", "quantity", "duration", "address", "watch",
                                         "yaml"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace podpool::fuzz
