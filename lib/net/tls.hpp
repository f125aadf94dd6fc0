#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "base/result.hpp"

namespace boost::asio::ssl {
class context;
}

namespace podpool::net {

struct TlsClientOptions {
  std::string ca_pem;  // Empty: the system's authorities.
  std::string cert_pem;
  std::string key_pem;
  std::string server_name;         // Replaces the URL's host, for SNI and for the check.
  std::string pinned_fingerprint;  // If set, exactly this certificate is trusted, under any name.
  bool skip_verify = false;

  bool operator==(const TlsClientOptions&) const = default;
};

using TlsContext = std::shared_ptr<boost::asio::ssl::context>;

Result<TlsContext> make_client_context(const TlsClientOptions& options);

/// What a server presents.
struct TlsIdentity {
  TlsContext context;
  std::string fingerprint;  // SHA-256 of the certificate, in hex.

  static Result<TlsIdentity> from_files(const std::filesystem::path& cert_file,
                                        const std::filesystem::path& key_file);
};

}  // namespace podpool::net
