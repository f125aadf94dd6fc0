#pragma once

#include <filesystem>

#include "base/lifetime.hpp"
#include "base/system.hpp"
#include "io/event_loop.hpp"
#include "ports/pool_registry.hpp"
#include "ports/state_store.hpp"

namespace podpool {

std::filesystem::path state_file_of(const std::filesystem::path& state_dir, std::string_view pool);
std::filesystem::path secrets_folder_of(const std::filesystem::path& state_file);
Result<Environment> read_stored_variables(const std::filesystem::path& secrets_folder);

/// In a folder that only this user can open.
WriteResult store_private_files(const std::filesystem::path& folder,
                                const std::map<std::string, std::string>& files);
WriteResult erase_folder(const std::filesystem::path& folder);

/// Runs work on files off the loop, and gives its result to a callback on it.
class OffLoop {
 public:
  explicit OffLoop(EventLoop& loop) : loop_(loop) {}

  template <class T>
  void run(std::function<T()> work, std::function<void(T)> done) {
    const auto result = std::make_shared<T>();
    loop_.offload([result, work = std::move(work)] { *result = work(); },
                  lifetime_.guard([result, done = std::move(done)] { done(*result); }));
  }

 private:
  EventLoop& loop_;
  Lifetime lifetime_;
};

/// A pool's state in a file, and its secrets in a folder beside it.
class StateFile final : public StateStore {
 public:
  StateFile(EventLoop& loop, std::filesystem::path path) : files_(loop), path_(std::move(path)) {}

  [[nodiscard]] std::string location() const override { return path_.string(); }
  void load(std::function<void(Loaded)> done) override;
  void store(StoredState state, Permit permit, OnWritten done) override;
  void store_secrets(const Secrets& secrets, Permit permit, OnWritten done) override;
  void erase_secrets(Permit permit, OnWritten done) override;
  void erase(const std::string& version, Permit permit, OnWritten done) override;

 private:
  OffLoop files_;
  std::filesystem::path path_;
};

class StateFolder final : public PoolRegistry {
 public:
  StateFolder(EventLoop& loop, std::filesystem::path path) : files_(loop), path_(std::move(path)) {}

  void list(const std::string& namespace_name, const std::string& installation, OnState on_state,
            std::function<void(std::optional<Trouble>)> done) override;

 private:
  OffLoop files_;
  std::filesystem::path path_;
};

}  // namespace podpool
