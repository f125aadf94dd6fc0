#include "pods/presets/dask_offer.hpp"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "input/document.hpp"

namespace podpool {
namespace {

using Options = std::map<std::string, std::string>;

Offer offer_with(const std::string& container) {
  const Document document = Document::parse("spec: {containers: [" + container + "]}", "f");
  return offer_of(document.root().json());
}

TEST(Offer, HasOnlyTheOptionsThatSizeAWorker) {
  const Offer offer = offer_with(
      "{command: [dask, worker, --password, secret, --nworkers=2], "
      "args: [--resources, GPU=1 DISK=2, --memory-limit, 4 GiB, --nthreads]}");
  EXPECT_EQ(offer.options,
            (Options{{"nworkers", "2"}, {"resources", "GPU=1 DISK=2"}, {"memory-limit", "4 GiB"}}));
}

TEST(Offer, LooksInsideAScript) {
  const Offer offer = offer_with(
      R"({command: [sh, -c, "setup;exec dask worker --nthreads \\\n 3 --resources='A=1 B=2' \"x"]})");
  EXPECT_EQ(offer.options, (Options{{"nthreads", "3"}, {"resources", "A=1 B=2"}}));
}

TEST(Offer, ReadsResourcesFromDasksVariables) {
  const Offer offer = offer_with(
      "{env: [{name: DASK_DISTRIBUTED__WORKER__RESOURCES__GPU, value: '2'}, {name: A, value: b}]}");
  EXPECT_EQ(offer.options, (Options{{"resources", "gpu=2"}}));
}

TEST(Offer, TakesALimitBeforeARequest) {
  const Offer offer =
      offer_with("{resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {memory: 2Gi}}}");
  EXPECT_EQ(offer.cpu, *Quantity::parse("500m"));
  EXPECT_EQ(offer.memory, *Quantity::parse("2Gi"));
  EXPECT_EQ(offer_with("{}").cpu, std::nullopt);
}

}  // namespace
}  // namespace podpool
