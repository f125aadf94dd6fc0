#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace podpool::net {

class Headers {
 public:
  using Entry = std::pair<std::string, std::string>;

  void add(std::string_view name, std::string_view value) { entries_.emplace_back(name, value); }

  /// The first value of this name, in any case; empty if there is none.
  [[nodiscard]] std::string_view get(std::string_view name) const;

  [[nodiscard]] auto begin() const { return entries_.begin(); }
  [[nodiscard]] auto end() const { return entries_.end(); }

  /// Appends the header lines. Control characters become spaces, so no value can add a line.
  void write_to(std::string& out) const;

 private:
  std::vector<Entry> entries_;
};

struct Request {
  std::string method = "GET";
  std::string target;  // Path and query, already percent-encoded.
  Headers headers;
  std::string body;
  std::string peer;  // On a server: the IP that it came from.
  /// On a server: whether the client has stopped waiting for the answer.
  std::function<bool()> given_up;
};

struct RestOfAnswer;

struct Response {
  int status = 200;
  Headers headers;
  std::string body;
  bool keep_alive = true;  // On a server: false ends the connection.
  /// From `relay`. A server sends the headers as they are, and then this in place of `body`.
  std::shared_ptr<RestOfAnswer> rest;
};

/// "Not Found" for 404.
std::string_view status_phrase(int status);

}  // namespace podpool::net
