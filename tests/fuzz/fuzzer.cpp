// A libFuzzer target for the property that PODPOOL_FUZZ names.
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/system.hpp"
#include "fuzz/properties.hpp"

namespace {

const podpool::fuzz::Property& chosen() {
  static const auto& property = podpool::fuzz::properties().at(
      podpool::variable(podpool::process_environment(), "PODPOOL_FUZZ"));
  return property;
}

}  // namespace

/// Puts the samples into the corpus folder, which is the last argument.
extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const std::filesystem::path corpus = (*argv)[*argc - 1];
  int number = 0;
  for (const std::string& sample : chosen().samples) {
    std::ofstream(corpus / ("sample-" + std::to_string(++number))) << sample;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen().check({reinterpret_cast<const char*>(data), size});
  return 0;
}
