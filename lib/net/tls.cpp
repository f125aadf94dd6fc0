#include "net/tls.hpp"

#include <boost/asio/ssl/context.hpp>

#include "base/system.hpp"
#include "net/connection.hpp"

namespace podpool::net {
namespace {

namespace ssl = asio::ssl;

TlsContext make_context(ssl::context::method method) {
  auto context = std::make_shared<ssl::context>(method);
  SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
  SSL_CTX_set_mode(context->native_handle(), SSL_MODE_RELEASE_BUFFERS);
  // An encrypted key must fail, not wait for a password at the terminal.
  context->set_password_callback([](auto, auto) { return std::string(); });
  return context;
}

Result<void> use_certificate(ssl::context& context, const std::string& cert_pem,
                             const std::string& key_pem) {
  ErrorCode error;
  if (context.use_certificate_chain(asio::buffer(cert_pem), error)) {
    return Error{"the certificate is not valid PEM: " + error.message()};
  }
  if (context.use_private_key(asio::buffer(key_pem), ssl::context::pem, error) ||
      SSL_CTX_check_private_key(context.native_handle()) != 1) {
    return Error{"the private key is not unencrypted PEM, or is not the certificate's"};
  }
  return {};
}

}  // namespace

Result<TlsContext> make_client_context(const TlsClientOptions& options) {
  TlsContext context = make_context(ssl::context::tls_client);
  if (!options.skip_verify && options.pinned_fingerprint.empty()) {
    context->set_verify_mode(ssl::verify_peer);
    // As in kubectl, any certificate of the bundle is an anchor, self-signed or not.
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context->native_handle()),
                                X509_V_FLAG_PARTIAL_CHAIN);
    ErrorCode error;
    if (options.ca_pem.empty()) {
      context->set_default_verify_paths();
    } else if (context->add_certificate_authority(asio::buffer(options.ca_pem), error)) {
      return Error{"the certificate authority is not valid PEM: " + error.message()};
    }
  }
  if (!options.cert_pem.empty() || !options.key_pem.empty()) {
    const auto used = use_certificate(*context, options.cert_pem, options.key_pem);
    if (!used) return used.error().during("client certificate");
  }
  return context;
}

Result<TlsIdentity> TlsIdentity::from_files(const std::filesystem::path& cert_file,
                                            const std::filesystem::path& key_file) {
  const auto certificate = read_file(cert_file);
  const auto key = read_file(key_file);
  if (!certificate || !key) return (certificate ? key : certificate).error().during("tls");
  const TlsContext context = make_context(ssl::context::tls_server);
  if (const auto used = use_certificate(*context, *certificate, *key); !used) {
    return used.error().during("tls: " + cert_file.string() + " and " + key_file.string());
  }
  return TlsIdentity{context, fingerprint_of(SSL_CTX_get0_certificate(context->native_handle()))};
}

}  // namespace podpool::net
