#include "control/record_keeper.hpp"

#include <algorithm>

#include "base/log.hpp"

namespace podpool {
namespace {

constexpr Duration pause_for_each_byte = 40us;
constexpr Duration pause_after_trouble = 10s;

}  // namespace

RecordKeeper::RecordKeeper(Runtime& runtime, std::unique_ptr<RecordStore> store, Permit permit,
                           Duration interval, Merge merge)
    : runtime_(runtime),
      store_(std::move(store)),
      permit_(std::move(permit)),
      interval_(interval),
      merge_(std::move(merge)),
      next_try_(runtime.now()),
      alarm_(runtime.make_alarm([this] { on_alarm(); })) {}

void RecordKeeper::on_alarm() {
  const auto bytes = static_cast<std::int64_t>(stored_bytes_);
  next_try_ = runtime_.now() + std::max(interval_, pause_for_each_byte * bytes);
  store_->load([this](const RecordStore::Loaded& loaded) { on_loaded(loaded); });
}

void RecordKeeper::on_loaded(const RecordStore::Loaded& loaded) {
  if (!loaded) return try_again_after(loaded.error());
  const StoredState record = loaded->value_or(StoredState());
  auto text = merge_(record.text);
  if (!text) return;
  stored_bytes_ = text->size();
  store_->store({std::move(*text), record.version}, permit_, [this](const WriteResult& result) {
    if (result.outcome != WriteOutcome::done) try_again_after(result.trouble);
  });
}

void RecordKeeper::try_again_after(const Trouble& trouble) {
  next_try_ = runtime_.now() + pause_after_trouble;
  if (is_transient(trouble.reason)) return sync_soon();
  log::debug("a record is kept in memory alone",
             {{"record", store_->location()}, {"error", trouble.message}});
}

}  // namespace podpool
