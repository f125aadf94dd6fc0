#include "pods/presets/dask_offer.hpp"

#include <algorithm>
#include <array>
#include <boost/tokenizer.hpp>
#include <nlohmann/json.hpp>
#include <vector>

#include "base/text.hpp"
#include "pods/pod_builder.hpp"

namespace podpool {
namespace {

constexpr auto sizing_options =
    std::to_array<std::string_view>({"--nworkers", "--nthreads", "--memory-limit", "--resources"});

std::optional<Quantity> quantity_at(const Json& container, const std::string& place) {
  const auto amount = Quantity::parse(text_at(container, "/resources/" + place));
  return amount ? std::optional(*amount) : std::nullopt;
}

/// A script, as in `sh -c "dask worker --nthreads 2"`, is taken apart too.
std::vector<std::string> command_words(const Json& container) {
  using Splitter = boost::escaped_list_separator<char>;
  std::vector<std::string> words;
  for (const char* list : {"/command", "/args"}) {
    for (const std::string word : value_at(container, list)) {
      if (word.find(" --") == std::string::npos) {
        words.push_back(word);
        continue;
      }
      for (const std::string& part : boost::tokenizer(word, Splitter("", " \t\n;", "\"'"))) {
        if (!part.empty() && part != "\\") words.push_back(part);
      }
    }
  }
  return words;
}

/// Dask reads its configuration's keys from variables in lower case.
std::string resources_from_variables(const Json& container) {
  constexpr std::string_view prefix = "DASK_DISTRIBUTED__WORKER__RESOURCES__";
  std::string resources;
  for (const Json& entry : value_at(container, "/env")) {
    const std::string name = text_at(entry, "/name");
    if (!name.starts_with(prefix)) continue;
    if (!resources.empty()) resources += ' ';
    resources += to_lower(name.substr(prefix.size())) + "=" + text_at(entry, "/value");
  }
  return resources;
}

}  // namespace

Offer offer_of(const Json& pod_template) {
  const Json& container = worker_container(pod_template);
  Offer offer{.cpu_limit = quantity_at(container, "limits/cpu"),
              .memory_limit = quantity_at(container, "limits/memory")};
  offer.cpu = offer.cpu_limit ? offer.cpu_limit : quantity_at(container, "requests/cpu");
  offer.memory =
      offer.memory_limit ? offer.memory_limit : quantity_at(container, "requests/memory");
  if (auto resources = resources_from_variables(container); !resources.empty()) {
    offer.options["resources"] = std::move(resources);
  }
  const auto words = command_words(container);
  for (std::size_t i = 0; i < words.size(); ++i) {
    const auto equals = words[i].find('=');
    const std::string name = words[i].substr(0, equals);
    if (std::ranges::find(sizing_options, name) == sizing_options.end()) continue;
    if (equals != std::string::npos) {
      offer.options[name.substr(2)] = words[i].substr(equals + 1);
    } else if (i + 1 < words.size()) {
      offer.options[name.substr(2)] = words[i + 1];
    }
  }
  return offer;
}

}  // namespace podpool
