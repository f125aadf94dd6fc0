#pragma once

#include "backend/local/state_file.hpp"
#include "ports/record_store.hpp"

namespace podpool {

/// A record in a folder of its own, where no search for pools' states looks.
class RecordFile final : public RecordStore {
 public:
  RecordFile(EventLoop& loop, const std::filesystem::path& state_dir, const std::string& name)
      : file_(loop, state_dir / "records" / (name + ".txt")) {}

  [[nodiscard]] std::string location() const override { return file_.location(); }
  void load(std::function<void(Loaded)> done) override { file_.load(std::move(done)); }
  void store(StoredState record, Permit permit, OnWritten done) override {
    file_.store(std::move(record), std::move(permit), std::move(done));
  }

 private:
  StateFile file_;
};

}  // namespace podpool
