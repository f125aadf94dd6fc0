#include "demand/fetch.hpp"

#include "base/system.hpp"
#include "base/text.hpp"
#include "crypto/crypto.hpp"

namespace podpool {

Result<FetchCredentials> read_credentials(const Fetch& fetch) {
  FetchCredentials credentials;
  if (!fetch.token_file.empty()) {
    const auto token = read_token_file(fetch.token_file);
    if (!token) return token.error();
    credentials.authorization = "Bearer " + *token;
  }
  if (!fetch.password_file.empty()) {
    const auto password = read_secret_file(fetch.password_file);
    if (!password) return password.error();
    if (password->empty() || printable(*password) != *password)
      return Error{fetch.password_file.string() + " must hold a password, as one line of UTF-8"};
    credentials.authorization = "Basic " + base64_encode(fetch.username + ":" + *password);
  }
  if (!fetch.ca_file.empty()) {
    auto pem = read_file(fetch.ca_file);
    if (!pem) return pem.error();
    credentials.ca_pem = std::move(*pem);
  }
  return credentials;
}

}  // namespace podpool
