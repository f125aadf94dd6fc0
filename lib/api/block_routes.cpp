#include "api/block_routes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "api/pool_action.hpp"
#include "api/pool_json.hpp"
#include "api/request_body.hpp"
#include "api/responses.hpp"
#include "base/text.hpp"
#include "control/pool_controller.hpp"
#include "input/duration.hpp"

namespace podpool::api {
namespace {

std::optional<net::Response> refuse_block_read(const PoolController& pool) {
  if (const auto refusal = pool.refusal()) return problem(*refusal);
  if (!pool.started()) return not_known_yet(pool);
  // Another leader may have taken blocks that this one would call unknown.
  if (const auto hold = pool.health().hold) return problem(503, hold->message);
  return std::nullopt;
}

void show_blocks(const Call& /*call*/, PoolController& pool, const Respond& respond) {
  auto refusal = refuse_block_read(pool);
  respond(refusal ? std::move(*refusal)
                  : json_response(blocks_json(pool.block_requests()->blocks())));
}

std::string checked_name(std::string_view what, const std::string& id) {
  const auto allowed = [](char c) { return c > ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (id.empty() || id.size() > max_block_id_length || !std::ranges::all_of(id, allowed)) {
    throw InputError(fmt::format(
        "{}: must be 1 to {} printable ASCII characters, without spaces, quotes or backslashes",
        what, max_block_id_length));
  }
  return id;
}

std::string block_id(const Call& call) { return checked_name("id", call.parameters.at(1)); }

std::optional<BlockLease> read_lease(const Field& body) {
  if (!body["lease"] && body["leaseSeconds"]) body["leaseSeconds"].fail("needs `lease`");
  if (!body["lease"]) return std::nullopt;
  const Field seconds = body["leaseSeconds"];
  return BlockLease{checked_name("lease", body["lease"].text()),
                    seconds ? 1s * seconds.integer(1, max_duration / 1s) : 60s};
}

void renew(const Call& call, PoolController& pool, const Respond& respond) {
  const int blocks =
      pool.block_requests()->renew_lease(checked_name("lease", call.parameters.at(1)));
  auto refusal = refuse_block_read(pool);
  respond(refusal ? std::move(*refusal) : json_response(fmt::format(R"({{"blocks":{}}})", blocks)));
}

OnAnswer<BlockView> with_block(const Respond& respond) {
  return [respond](const auto& block) {
    respond(block ? json_response(block_json(*block)) : problem(block.error()));
  };
}

void show_block(const Call& call, PoolController& pool, const Respond& respond) {
  if (auto refusal = refuse_block_read(pool)) return respond(std::move(*refusal));
  with_block(respond)(pool.block_requests()->block(block_id(call)));
}

void submit(const Call& call, PoolController& pool, const Respond& respond) {
  const Document document = read_body(call.body);
  const Field body = document.root();
  body.allow_keys({"command", "lease", "leaseSeconds"});
  const Field field = body["command"];
  std::string command = field.text();
  if (trim(command).empty()) field.fail("must not be empty");
  if (command.find('\0') != std::string::npos) field.fail("must not hold a NUL character");
  if (command.size() > max_block_command_bytes) {
    field.fail(fmt::format("must be at most {} bytes", max_block_command_bytes));
  }
  pool.block_requests()->submit_block(block_id(call), std::move(command), read_lease(body),
                                      with_block(respond));
}

void cancel(const Call& call, PoolController& pool, const Respond& respond) {
  pool.block_requests()->cancel_block(block_id(call), with_block(respond));
}

template <PoolAction Action>
void on_blocks(const Call& call, PoolController& pool, const Respond& respond) {
  if (pool.block_requests() == nullptr) return respond(wrong_mode(pool, "blocks"));
  Action(call, pool, respond);
}

}  // namespace

Async<net::Response> list_blocks(Call call) {
  return on_pool(std::move(call), on_blocks<show_blocks>);
}
Async<net::Response> get_block(Call call) {
  return on_pool(std::move(call), on_blocks<show_block>);
}
Async<net::Response> put_block(Call call) { return on_pool(std::move(call), on_blocks<submit>); }
Async<net::Response> put_lease(Call call) { return on_pool(std::move(call), on_blocks<renew>); }
Async<net::Response> delete_block(Call call) { return on_pool(std::move(call), on_blocks<cancel>); }

}  // namespace podpool::api
