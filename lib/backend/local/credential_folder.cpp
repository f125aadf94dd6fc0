#include "backend/local/credential_folder.hpp"

#include "backend/new_pods.hpp"
#include "backend/python_package.hpp"
#include "crypto/crypto.hpp"
#include "pods/hosting.hpp"

namespace podpool {
namespace {

namespace fs = std::filesystem;

WriteResult prepare_files(const fs::path& folder, const fs::path& package,
                          std::map<std::string, std::string> files) {
  std::error_code ignored;  // The write tells.
  if (!fs::exists(package, ignored)) {
    WriteResult written = store_private_files(
        package.parent_path(), {{package.filename(), std::string(python_package())}});
    if (written.failed()) return written;
  }
  if (const auto key = read_file(folder / pool_key_file)) return {.id = hex_digest_of(*key)};
  // The key goes last, since it says that the rest is there.
  const auto key = files.extract(pool_key_file);
  WriteResult written = store_private_files(folder, files);
  if (!written.failed()) written = store_private_files(folder, {{key.key(), key.mapped()}});
  written.id = hex_digest_of(key.mapped());
  return written;
}

CredentialStore::Loaded load_files(const fs::path& folder) {
  const auto certificate = read_file(folder / certificate_file);
  const auto key = certificate ? read_file(folder / certificate_key_file) : certificate;
  if (!key) return Trouble{Reason::held, key.error().message};
  return Credentials{*certificate, *key};
}

}  // namespace

fs::path credentials_folder_of(const fs::path& state_dir, const PoolSpec& spec) {
  return fs::absolute(state_dir) / (spec.pool_name() + ".credentials");
}

fs::path package_path_in(const fs::path& state_dir) {
  return fs::absolute(state_dir) / "packages" / (python_package_name() + ".zip");
}

void CredentialFolder::prepare(Permit /*permit*/, OnWritten done) {
  files_.run<WriteResult>(
      [folder = credentials_folder_of(state_dir_, spec_), package = package_path_in(state_dir_),
       files = make_credential_files(spec_)] { return prepare_files(folder, package, files); },
      std::move(done));
}

void CredentialFolder::load(std::function<void(Loaded)> done) {
  files_.run<Loaded>(
      [folder = credentials_folder_of(state_dir_, spec_)] { return load_files(folder); },
      std::move(done));
}

void CredentialFolder::erase(Permit /*permit*/, OnWritten done) {
  files_.run<WriteResult>(
      [folder = credentials_folder_of(state_dir_, spec_)] { return erase_folder(folder); },
      std::move(done));
}

}  // namespace podpool
