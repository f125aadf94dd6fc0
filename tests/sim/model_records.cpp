#include "sim/model_backend.hpp"

namespace podpool::sim {
namespace {

class ModelRecord final : public RecordStore {
 public:
  ModelRecord(ModelNetwork& network, std::string name)
      : network_(network), name_(std::move(name)) {}

  [[nodiscard]] std::string location() const override { return "record " + name_; }

  void load(std::function<void(Loaded)> done) override {
    using Found = std::optional<StoredState>;
    const auto look = [&records = network_.cluster.records, name = name_] {
      return records.contains(name) ? Found(records.at(name)) : Found();
    };
    network_.read<Found>(alive_, look,
                         [refusal = network_.cluster.refuses_records, done](auto found) {
                           done(refusal ? Loaded(*refusal) : std::move(found));
                         });
  }

  void store(StoredState record, Permit permit, OnWritten done) override {
    const auto execute = [&cluster = network_.cluster, name = name_, record]() -> WriteResult {
      const auto found = cluster.records.find(name);
      if (record.version != (found == cluster.records.end() ? "" : found->second.version)) {
        return {WriteOutcome::conflict};
      }
      cluster.records[name] = {record.text, std::to_string(++cluster.record_writes)};
      return {.id = cluster.records[name].version};
    };
    network_.send({alive_, std::move(permit), {}, execute, std::move(done)});
  }

 private:
  ModelNetwork& network_;
  std::string name_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace

std::unique_ptr<RecordStore> ModelBackend::open_record(const RecordName& name) {
  return std::make_unique<ModelRecord>(network, name.name);
}

}  // namespace podpool::sim
