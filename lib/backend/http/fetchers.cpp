#include "backend/http/fetchers.hpp"

#include <fmt/core.h>

#include <boost/asio/post.hpp>

#include "base/lifetime.hpp"
#include "base/version.hpp"
#include "io/pending.hpp"
#include "net/http_client.hpp"

namespace podpool {
namespace {

using enum DemandFailure::Kind;

net::Request request_for(const Fetch& fetch, const std::string& authorization) {
  net::Request request{.target = fetch.target};
  request.headers.add("Accept", "application/json");
  request.headers.add("User-Agent", fmt::format("podpool/{}", version()));
  if (!authorization.empty()) request.headers.add("Authorization", authorization);
  if (!fetch.keeps_connection) request.headers.add("Connection", "close");
  return request;
}

Async<Fetched> fetch_document(std::shared_ptr<net::HttpClient> client, net::Request request,
                              Duration timeout) {
  const auto failure = [timeout, deadline = real_now() + timeout](const net::NetError& error) {
    if (!error.sent || real_now() < deadline) return DemandFailure{unreachable, error.message};
    return DemandFailure{timed_out, fmt::format("no answer came in {:g}s", to_seconds(timeout))};
  };
  const net::SendOptions options{.timeout = timeout};
  const auto stream = co_await client->open(std::move(request), options);
  if (!stream) co_return failure(stream.error());
  FetchedDocument document{(*stream)->head().status};
  while (document.body.size() <= Fetch::max_bytes) {
    const auto piece = co_await (*stream)->read();
    if (!piece) co_return failure(piece.error());
    if (piece->empty()) co_return document;
    document.body += *piece;
  }
  co_return DemandFailure{too_large,
                          fmt::format("its answer is over {} MiB", Fetch::max_bytes >> 20U)};
}

}  // namespace

class HttpFetchers::HttpFetcher final : public Fetcher {
 public:
  explicit HttpFetcher(HttpFetchers& shared) : shared_(shared), tasks_(shared.executor_) {}

  void get(const Fetch& fetch, std::function<void(Fetched)> done) override {
    const auto given = read_credentials(fetch);
    const auto client = given ? shared_.client_for(fetch.origin, given->ca_pem) : given.error();
    if (!client) {
      const DemandFailure failure{credentials, client.error().message};
      return asio::post(shared_.executor_, lifetime_.guard([done, failure] { done(failure); }));
    }
    if (fetch.keeps_connection) kept_ = *client;
    tasks_.spawn(
        deliver(fetch_document(*client, request_for(fetch, given->authorization), fetch.timeout),
                lifetime_.guard(std::move(done))));
  }

 private:
  HttpFetchers& shared_;
  std::shared_ptr<net::HttpClient> kept_;
  Lifetime lifetime_;
  TaskGroup tasks_;
};

std::unique_ptr<Fetcher> HttpFetchers::open() { return std::make_unique<HttpFetcher>(*this); }

Result<std::shared_ptr<net::HttpClient>> HttpFetchers::client_for(const std::string& origin,
                                                                  const std::string& ca_pem) {
  if (auto known = clients_[{origin, ca_pem}].lock()) return known;
  std::erase_if(clients_, [](const auto& entry) { return entry.second.expired(); });
  const auto url = net::Url::parse(origin, "http");
  auto client = url ? net::HttpClient::create({*url, {.ca_pem = ca_pem}}) : url.error();
  if (client) clients_[{origin, ca_pem}] = *client;
  return client;
}

}  // namespace podpool
