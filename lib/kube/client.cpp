#include "kube/client.hpp"

#include <nlohmann/json.hpp>

#include "base/log.hpp"
#include "base/version.hpp"
#include "io/pending.hpp"

namespace podpool::kube {
namespace {

constexpr Duration reread_interval = 60s;
// Wrong credentials must not start a plugin for every request.
constexpr Duration min_plugin_interval = 1s;
// A plugin is asked again this long before its credentials expire, or half-way if that is later.
constexpr Duration renewal_lead = 2min;
// Together these bound the connections, and stay within one flow's queues at the API server.
constexpr FairQueue::Limits prompt_limits{.slots = 24, .reserved = 8};
constexpr FairQueue::Limits bulk_limits{.slots = 48, .reserved = 8};
constexpr FairQueue::Limits reading_limits{.slots = 16, .reserved = 12};

std::string method_for(std::string_view verb) {
  if (verb == "create") return "POST";
  if (verb == "update") return "PUT";
  if (verb == "patch") return "PATCH";
  if (verb == "delete") return "DELETE";
  return "GET";
}

net::Request make_request(const Call& call, const Session& session) {
  static const std::string user_agent = "podpool/" + std::string(version());
  net::Request request{.method = method_for(call.verb), .target = call.target, .body = call.body};
  request.headers.add("User-Agent", user_agent);
  request.headers.add("Accept", call.accept);
  if (!session.authorization.empty()) request.headers.add("Authorization", session.authorization);
  if (!call.body.empty()) {
    request.headers.add("Content-Type",
                        call.verb == "patch" ? "application/merge-patch+json" : "application/json");
  }
  return request;
}

bool same_credentials(const Session& a, const Session& b) {
  return a.http == b.http && a.authorization == b.authorization;
}

}  // namespace

Result<std::shared_ptr<Client>> Client::create(Runtime& runtime, AccessOptions options) {
  auto access = load_access(options);
  if (!access) return access.error();
  options.context = access->context;  // A later `kubectl config use-context` must not move us.
  auto client = std::make_shared<Client>(runtime, std::move(options), std::move(*access));
  if (const auto applied = client->apply_credentials(); !applied) {
    return applied.error().during("cluster credentials");
  }
  return client;
}

Client::Client(Runtime& runtime, AccessOptions options, ClusterAccess access)
    : runtime_(runtime),
      options_(std::move(options)),
      access_(std::move(access)),
      prompt_(runtime, prompt_limits),
      bulk_(runtime, bulk_limits),
      reading_(runtime, reading_limits) {}

void Client::wait_for_turn(const Call& call, FairQueue::OnTurn on_turn) {
  if (call.lane == Lane::direct) return on_turn(std::make_shared<char>());
  FairQueue* queue = &prompt_;
  if (call.lane == Lane::bulk) queue = &bulk_;
  if (call.lane == Lane::reading) queue = &reading_;
  queue->wait(call.flow, runtime_.now() + call.patience, std::move(on_turn));
}

Async<FairQueue::Turn> Client::turn_for(const Call* call) {
  if (call->turn) co_return *call->turn;
  const Pending<FairQueue::Turn> pending;
  wait_for_turn(*call, pending.callback());
  auto turn = co_await pending.take_by(never);  // The queue keeps the deadline.
  co_return turn.value_or(nullptr);
}

Result<void> Client::apply_credentials() {
  net::Endpoint endpoint = access_.endpoint;
  session_.authorization = access_.authorization;
  if (from_plugin_) {
    if (!from_plugin_->token.empty()) session_.authorization = "Bearer " + from_plugin_->token;
    endpoint.tls.cert_pem = from_plugin_->cert_pem;
    endpoint.tls.key_pem = from_plugin_->key_pem;
  }
  if (session_.http && session_.http->endpoint() == endpoint) return {};
  auto http = net::HttpClient::create(std::move(endpoint));
  if (!http) return http.error();
  session_.http = std::move(*http);
  return {};
}

/// A file caught in the middle of its rotation leaves the old credentials in use.
void Client::reread_files() {
  auto fresh = load_access(options_);
  if (fresh && fresh->endpoint.url != access_.endpoint.url) {
    fresh = Error{"they now name another server"};
  }
  if (!fresh) {
    log::warn("keeping the old cluster credentials", {{"error", fresh.error().message}});
    return;
  }
  if (fresh->plugin != access_.plugin) from_plugin_.reset();
  access_ = std::move(*fresh);
}

bool Client::has_valid_credentials() const {
  if (!access_.plugin) return true;
  return from_plugin_ && (!from_plugin_->expires || runtime_.wall_time() < *from_plugin_->expires);
}

void Client::refresh(const Executor& executor) {
  reread_files();
  refresh_failure_.reset();
  if (!access_.plugin || (has_valid_credentials() && runtime_.now() < renew_at_)) {
    return use_fresh_credentials();
  }
  refreshing_ = true;
  const auto on_result = [weak = weak_from_this()](Result<PluginCredentials> credentials) {
    if (const auto self = weak.lock()) self->finish_refresh(std::move(credentials));
  };
  plugin_run_.emplace(executor).spawn(deliver(run_plugin(*access_.plugin), on_result));
}

void Client::finish_refresh(Result<PluginCredentials> credentials) {
  if (credentials) {
    renew_at_ = never;
    if (const auto expires = credentials->expires) {
      const Duration life = *expires - runtime_.wall_time();
      renew_at_ = runtime_.now() + std::max(life / 2, life - renewal_lead);
    }
    from_plugin_ = std::move(*credentials);
  } else {
    refresh_failure_ = credentials.error();
    renew_at_ = runtime_.now();
  }
  use_fresh_credentials();
  refreshing_ = false;
  refreshed_.notify_all();
}

void Client::use_fresh_credentials() {
  if (const auto applied = apply_credentials(); !applied) {
    log::warn("keeping the old cluster credentials", {{"error", applied.error().message}});
  }
  refreshed_at_ = runtime_.now();
  refresh_due_ = std::clamp(access_.plugin ? renew_at_ : never, refreshed_at_ + min_plugin_interval,
                            refreshed_at_ + reread_interval);
}

Async<ApiResult<Session>> Client::session() {
  const auto self = shared_from_this();
  const Executor executor = co_await asio::this_coro::executor;
  if (!refreshing_ && runtime_.now() >= refresh_due_) refresh(executor);
  // The plugin has a time limit.
  while (refreshing_ && !has_valid_credentials()) co_await refreshed_.wait_until(never);
  if (refresh_failure_ && !has_valid_credentials())
    co_return ApiError{.message = refresh_failure_->message};
  co_return session_;
}

void Client::distrust(const Session& refused) {
  if (!same_credentials(refused, session_)) return;
  from_plugin_.reset();
  refresh_due_ = refreshed_at_ + (access_.plugin ? min_plugin_interval : Duration());
}

Async<ApiResult<std::unique_ptr<net::ResponseStream>>> Client::open(Call call) {
  const auto self = shared_from_this();
  const FairQueue::Turn turn = co_await turn_for(&call);
  if (!turn) {
    co_return ApiError{.code = 429,
                       .message = "the API server is too slow for all that podpool has to ask"};
  }
  auto used = co_await session();
  for (bool repeated = false; used; repeated = true) {
    const Instant started = runtime_.now();
    net::SendOptions options{call.timeout, call.permit};
    auto stream = co_await used->http->open(make_request(call, *used), std::move(options));
    const int code = stream ? (*stream)->head().status : 0;
    if (observer_ && (stream || !stream.error().withdrawn)) {
      observer_(call.verb, code, runtime_.now() - started);
    }
    if (!stream) {
      if (stream.error().in_tls) distrust(*used);
      co_return ApiError::from_network(stream.error());
    }
    if (code / 100 == 2) co_return std::move(*stream);

    auto response = co_await (*stream)->read_all();
    if (!response) response = (*stream)->head();
    if (code != 401 || repeated) co_return ApiError::from_response(*response);
    const Session refused = *used;
    distrust(refused);
    used = co_await session();
    if (used && same_credentials(*used, refused)) co_return ApiError::from_response(*response);
  }
  co_return used.error();
}

Async<ApiResult<std::string>> Client::send(Call call) {
  const auto self = shared_from_this();
  const FairQueue::Turn turn = co_await turn_for(&call);
  call.turn = turn;
  const auto stream = co_await open(std::move(call));
  if (!stream) co_return stream.error();
  auto response = co_await (*stream)->read_all();
  if (!response) co_return ApiError::from_network(response.error());
  co_return std::move(response->body);
}

Async<ApiResult<Json>> Client::send_for_json(Call call) {
  const auto body = co_await send(std::move(call));
  if (!body) co_return body.error();
  auto json = parse_json(*body);
  if (json) co_return std::move(*json);
  co_return ApiError{.message = "the API server's answer is not JSON: " + json.error().message,
                     .maybe_applied = true};
}

}  // namespace podpool::kube
