#include "api/forwarder.hpp"

#include "api/responses.hpp"

namespace podpool::api {
namespace {

// A leader that is silent for longer has lost its lease.
constexpr Duration pool_timeout = 18s;
// Replacing a job waits for the old one to go.
constexpr Duration job_timeout = 120s;

}  // namespace

Result<std::shared_ptr<net::HttpClient>> Forwarder::client_for(const LeaderAddress& leader) {
  if (client_ && leader == leader_) return client_;
  const auto url = net::Url::parse(leader.url, "http");
  if (!url) return url.error().during("the address in the lease");
  // The leader is reached by IP, which its certificate will not name. The lease vouches for it.
  auto client = net::HttpClient::create({*url, {.pinned_fingerprint = leader.fingerprint}});
  if (!client) return client;
  leader_ = leader;
  return client_ = *client;
}

Async<net::NetResult<net::Response>> Forwarder::forward(LeaderAddress leader, net::Request request,
                                                        Permit permit) {
  const auto client = client_for(leader);
  if (!client) co_return net::NetError{client.error().message};
  const net::Headers original = std::exchange(request.headers, net::Headers());
  request.headers.add(forwarded_header, "1");
  for (const std::string_view name : {std::string_view("Authorization"), passive_header}) {
    if (const auto value = original.get(name); !value.empty()) request.headers.add(name, value);
  }
  if (request.method == "HEAD") request.method = "GET";

  net::SendOptions options{request.target.starts_with("/v1/pools") ? pool_timeout : job_timeout,
                           std::move(permit)};
  auto answer = co_await (*client)->send(std::move(request), std::move(options));
  if (!answer) co_return answer;
  net::Response response =
      text_response(std::move(answer->body), answer->headers.get("Content-Type"));
  response.status = answer->status;
  for (const std::string_view name : {"Retry-After", "WWW-Authenticate"}) {
    if (const auto value = answer->headers.get(name); !value.empty())
      response.headers.add(name, value);
  }
  co_return response;
}

}  // namespace podpool::api
