#pragma once

#include <filesystem>
#include <string>

#include "base/result.hpp"
#include "pool/demand_status.hpp"

namespace podpool {

/// A GET of a small document. Its files are read each time, because Secrets are rotated in place.
struct Fetch {
  static constexpr std::size_t max_bytes = 1U << 20U;

  std::string origin;  // Scheme, host and port. The rest may hold a secret, and is never shown.
  std::string target;
  Duration timeout{};
  std::filesystem::path token_file;
  std::string username;
  std::filesystem::path password_file;
  std::filesystem::path ca_file;
  bool keeps_connection = true;

  bool operator==(const Fetch&) const = default;
};

struct FetchedDocument {
  int status = 200;
  std::string body;
};

using Fetched = Result<FetchedDocument, DemandFailure>;

/// What its files hold just now.
struct FetchCredentials {
  std::string authorization;
  std::string ca_pem;
};

Result<FetchCredentials> read_credentials(const Fetch& fetch);

}  // namespace podpool
