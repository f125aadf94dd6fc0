#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "check/demand_check.hpp"
#include "cli/console.hpp"
#include "cli/setup.hpp"
#include "io/event_loop.hpp"

namespace podpool::cli {
namespace {

using check::Finding;
using check::Verdict;

int report(const std::vector<Finding>& findings, const OutputOptions& output) {
  const bool passed = std::ranges::count(findings, Verdict::failed, &Finding::verdict) == 0;
  std::vector<Row> rows;
  Json json{{"ok", passed}};
  for (const auto& [verdict, subject, message] : findings) {
    rows.push_back({std::string(name_of(verdict)), subject, message});
    json["checks"].push_back(
        {{"result", name_of(verdict)}, {"subject", subject}, {"message", message}});
  }
  const bool printed = print(output.json() ? to_text(json, 2) + "\n" : format_table(rows));
  return passed && printed ? exit_done : exit_failed;
}

Finding valid(const Config& config) {
  std::string text =
      fmt::format("valid; pools: {}, job templates: {}", config.pools.size(), config.jobs.size());
  if (!config.profiles.empty()) text += fmt::format(", profiles: {}", config.profiles.size());
  return {Verdict::ok, "configuration", text};
}

/// `client` is null if the cluster is not to be asked.
Async<int> ask_and_report(std::shared_ptr<kube::Client> client, Config config,
                          std::vector<Finding> findings, OutputOptions output,
                          std::uint64_t random) {
  if (client) {
    const auto of_cluster = co_await check::check_cluster(std::move(client), config, random);
    if (!of_cluster) {
      co_return fail(exit_failed,
                     "the configuration is valid, but the cluster cannot be asked "
                     "(--offline leaves it out): " +
                         of_cluster.error().message);
    }
    std::ranges::copy(*of_cluster, std::back_inserter(findings));
  }
  const auto of_sources = co_await check::check_demand(std::move(config));
  std::ranges::copy(of_sources, std::back_inserter(findings));
  co_return report(findings, output);
}

}  // namespace

int check_config(const CheckOptions& options) {
  EventLoop loop;
  const auto client = connect_cluster(loop, options.cluster);
  const auto source = config_source(options.config, options.listen, options.cluster,
                                    client ? client->get() : nullptr);
  const auto config = source ? source->load() : source.error();
  if (!config) return fail(exit_usage, config.error().message);
  if (const auto identity = read_tls_identity(*config); !identity) {
    return fail(exit_usage, identity.error().message);
  }

  std::vector findings{valid(*config)};
  if (options.offline) return report(findings, options.output);
  const bool is_on_cluster = config->backend == BackendKind::kubernetes;
  if (is_on_cluster && !client) {
    if (!options.cluster.kubeconfig.empty() || !options.cluster.context.empty())
      return fail(exit_usage, client.error().message);
    findings.push_back({Verdict::skipped, "cluster", client.error().message});
  }
  return loop.run(ask_and_report(is_on_cluster && client ? *client : nullptr, *config, findings,
                                 options.output, loop.random()));
}

}  // namespace podpool::cli
