#pragma once

#include "backend/local/state_file.hpp"
#include "pods/pool_spec.hpp"
#include "ports/credential_store.hpp"

namespace podpool {

std::filesystem::path credentials_folder_of(const std::filesystem::path& state_dir,
                                            const PoolSpec& spec);
std::filesystem::path package_path_in(const std::filesystem::path& state_dir);

class CredentialFolder final : public CredentialStore {
 public:
  CredentialFolder(EventLoop& loop, std::filesystem::path state_dir, const PoolSpec& scheduler)
      : files_(loop), state_dir_(std::move(state_dir)), spec_(scheduler) {}

  void prepare(Permit permit, OnWritten done) override;
  void load(std::function<void(Loaded)> done) override;
  void erase(Permit permit, OnWritten done) override;

 private:
  OffLoop files_;
  std::filesystem::path state_dir_;
  const PoolSpec& spec_;
};

}  // namespace podpool
