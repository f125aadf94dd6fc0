#pragma once

#include <map>
#include <memory>
#include <string>

#include "io/async.hpp"
#include "ports/fetcher.hpp"

namespace podpool {

namespace net {
class HttpClient;
}

/// The fetchers of one daemon. Those that ask one server share their connections to it.
class HttpFetchers {
 public:
  explicit HttpFetchers(Executor executor) : executor_(std::move(executor)) {}

  /// It must not outlive this.
  std::unique_ptr<Fetcher> open();

 private:
  class HttpFetcher;

  Result<std::shared_ptr<net::HttpClient>> client_for(const std::string& origin,
                                                      const std::string& ca_pem);

  Executor executor_;
  std::map<std::pair<std::string, std::string>, std::weak_ptr<net::HttpClient>> clients_;
};

}  // namespace podpool
