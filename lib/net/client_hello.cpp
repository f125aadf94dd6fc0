#include "net/client_hello.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <memory>

#include "base/invariant.hpp"
#include "base/text.hpp"

namespace podpool::net {
namespace {

int note_server_name(SSL* ssl, int* /*alert*/, void* /*argument*/) {
  const char* name = SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);
  *static_cast<Greeting*>(SSL_get_app_data(ssl)) = {Greeting::Kind::tls,
                                                    to_lower(name == nullptr ? "" : name)};
  return SSL_TLSEXT_ERR_ALERT_FATAL;
}

SSL_CTX* greeting_context() {
  static const auto context = [] {
    std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> made(SSL_CTX_new(TLS_server_method()),
                                                           SSL_CTX_free);
    invariant(made != nullptr, "OpenSSL has memory");
    SSL_CTX_set_tlsext_servername_callback(made.get(), note_server_name);
    return made;
  }();
  return context.get();
}

}  // namespace

Greeting read_greeting(std::string_view bytes) {
  using enum Greeting::Kind;
  if (bytes.empty()) return {incomplete};
  if (bytes.front() != SSL3_RT_HANDSHAKE) return {not_tls};

  Greeting greeting{invalid};
  const std::unique_ptr<SSL, decltype(&SSL_free)> ssl(SSL_new(greeting_context()), SSL_free);
  BIO* input = BIO_new_mem_buf(bytes.data(), static_cast<int>(bytes.size()));
  invariant(ssl != nullptr && input != nullptr, "OpenSSL has memory");
  BIO_set_mem_eof_return(input, -1);  // More may come.
  SSL_set_bio(ssl.get(), input, BIO_new(BIO_s_null()));
  SSL_set_app_data(ssl.get(), &greeting);
  ERR_clear_error();
  const int error = SSL_get_error(ssl.get(), SSL_accept(ssl.get()));
  ERR_clear_error();
  return error == SSL_ERROR_WANT_READ ? Greeting{incomplete} : greeting;
}

}  // namespace podpool::net
