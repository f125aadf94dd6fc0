#include "api/worker_routes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "api/pool_action.hpp"
#include "api/pool_json.hpp"
#include "api/responses.hpp"
#include "base/text.hpp"
#include "control/instance.hpp"
#include "control/pool_controller.hpp"
#include "io/pending.hpp"
#include "pool/replicas/naming.hpp"

namespace podpool::api {
namespace {

constexpr std::int64_t max_log_lines = 100'000;
constexpr std::size_t found_in_all_pools = 100;
// Beyond the backend's own time limits. It is reached only if the pool ends meanwhile.
constexpr Duration log_deadline = 17s;
constexpr std::string_view plain_text = "text/plain; charset=utf-8";

std::string query_value(const Call& call, const std::string& name, const std::string& fallback) {
  const auto given = call.query.find(name);
  return given == call.query.end() ? fallback : given->second;
}

net::Response find_workers(const Call& call, std::span<const PoolController* const> pools,
                           std::size_t usual_limit) {
  const auto limit =
      parse_integer<std::size_t>(query_value(call, "limit", std::to_string(usual_limit)));
  if (!limit) return problem(400, "limit: must be a whole number");
  const WorkerSearch search(query_value(call, "search", ""));
  std::vector<FoundWorker> found;
  for (const PoolController* pool : pools) {
    for (const Worker* worker : pool->state().roster().all()) {
      if (const auto match = search.match(*worker)) found.push_back({pool, worker, *match});
    }
  }
  const std::size_t total = found.size();
  const auto end = found.begin() + static_cast<std::ptrdiff_t>(std::min(*limit, total));
  std::ranges::partial_sort(found, end, {}, [](const FoundWorker& each) {
    return std::tuple(each.match, each.worker->is_running(),
                      std::string_view(each.worker->pod.name));
  });
  found.erase(end, found.end());
  return json_response(workers_json(found, total));
}

void show_workers(const Call& call, PoolController& pool, const Respond& respond) {
  if (!pool.state().listed()) return respond(not_known_yet(pool));
  const std::array<const PoolController*, 1> pools{&pool};
  respond(find_workers(call, pools, std::numeric_limits<std::size_t>::max()));
}

Result<LogQuery> read_log_options(const Call& call) {
  LogQuery query;
  for (const auto& [name, value] : call.query) {
    if (name == "tail") {
      query.tail = parse_integer<std::int64_t>(value).value_or(-1);
      if (query.tail < 0) return Error{"tail: must be a number of lines"};
      query.tail = std::min(query.tail, max_log_lines);
    } else if (name == "since") {
      query.since = parse_timestamp(value);
      if (!query.since) return Error{"since: must be a time like 2026-01-02T03:04:05Z"};
    } else if (name == "timestamps" && (value == "true" || value == "false")) {
      query.timestamps = value == "true";
    } else {
      return Error{shorten(name, 100) + ": expected tail=N, since=TIME or timestamps=true"};
    }
  }
  return query;
}

std::optional<BlockView> block_called(PoolController& pool, const std::string& name) {
  const BlockRequests* blocks = pool.block_requests();
  if (blocks == nullptr || !pool.started()) return std::nullopt;
  for (BlockView& block : blocks->blocks()) {
    if (block.id == name || block.pod == name) return std::move(block);
  }
  return std::nullopt;
}

/// Once its pod is purged, a failed worker's last words are all that is left.
std::optional<std::string> last_words_of(PoolController& pool, const PoolState& state,
                                         const std::string& name) {
  const auto failure = std::ranges::find(state.failures(), name, &Failure::name);
  if (failure != state.failures().end()) return failure->message;
  const auto block = block_called(pool, name);
  if (block && block->state == BlockState::failed) return block->reason;
  return std::nullopt;
}

net::Response last_words_response(const std::string& words, const LogQuery& query) {
  std::string text(query.timestamps ? last_words_heading : "");
  const auto lines = split(words, '\n');
  for (auto i = std::max<std::int64_t>(0, std::ssize(lines) - query.tail);
       !words.empty() && i < std::ssize(lines); ++i) {
    text.append(lines[static_cast<std::size_t>(i)]).append("\n");
  }
  return text_response(std::move(text), plain_text);
}

struct LogSource {
  const PoolState* state;
  PodReader* reader;
  std::string pod;  // Or an address.
};

/// `name` may also be a block's id, or "scheduler".
LogSource log_source(PoolController& pool, const std::string& name) {
  if (HostedScheduler* scheduler = pool.spec().hosts_scheduler() ? pool.scheduler() : nullptr) {
    const PoolState& state = scheduler->state();
    if (state.roster().find(name) != nullptr) return {&state, &scheduler->reader(), name};
    if (name == "scheduler") return {&state, &scheduler->reader(), pool.intent().scheduler.pod};
  }
  const auto block = block_called(pool, name);
  return {&pool.state(), &pool.reader(), block ? block->pod : name};
}

net::Response log_response(PodReader::Log log) {
  if (!log) {
    return problem(is_transient(log.error().reason) ? 503 : 422,
                   "cannot read the log: " + log.error().message);
  }
  if (log->size() >= LogQuery::max_bytes)
    *log += "\npodpool: cut at 2 MiB; ask for a shorter tail\n";
  return text_response(std::move(*log), plain_text);
}

}  // namespace

Async<net::Response> list_workers(Call call) { return on_pool(std::move(call), show_workers); }

Async<net::Response> search_workers(Call call) {
  co_return find_workers(call, pools_in_reach(call), found_in_all_pools);
}

Async<net::Response> get_worker_logs(Call call) {
  PoolController* pool = call.services->instance.find(call.parameters[0]);
  if (pool == nullptr) co_return no_such_pool(call);
  if (!pool->state().listed()) co_return not_known_yet(*pool);
  const auto query = read_log_options(call);
  if (!query) co_return problem(400, query.error().message);
  const auto [state, reader, name] = log_source(*pool, call.parameters[1]);
  auto meant = workers_named(state->roster(), name, real_now());
  std::erase_if(meant, [](const Worker* worker) { return worker->is_gone(); });
  if (meant.empty()) {
    if (const auto words = last_words_of(*pool, *state, name))
      co_return last_words_response(*words, *query);
    if (state != &pool->state()) co_return text_response("", plain_text);
    co_return problem(
        404, fmt::format("pool '{}' has no worker '{}'", pool->spec().name, shorten(name, 100)));
  }
  if (meant.size() > 1) co_return problem(409, "several workers have this IP; use the pod's name");

  const Pending<PodReader::Log> answer;
  reader->read_log(meant.front()->pod, *query, answer.callback());
  auto log = co_await answer.take_by(real_now() + log_deadline);
  co_return log_response(std::move(log).value_or(Trouble{.message = "no answer came"}));
}

}  // namespace podpool::api
