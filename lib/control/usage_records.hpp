#pragma once

#include <map>
#include <memory>
#include <string>

#include "budget/usage_book.hpp"
#include "ports/backend.hpp"

namespace podpool {

/// The stores of the journal and the weeks, each opened when it is first needed.
class UsageRecords {
 public:
  UsageRecords(Backend& backend, std::string namespace_name, std::string installation)
      : backend_(backend), place_{std::move(namespace_name), std::move(installation)} {}

  RecordStore& journal() { return open(journal_record); }
  RecordStore& week(Day monday) { return open(week_record(monday)); }

 private:
  RecordStore& open(const std::string& name) {
    auto& store = stores_[name];
    if (!store) store = backend_.open_record({place_.namespace_name, place_.installation, name});
    return *store;
  }

  Backend& backend_;
  RecordName place_;
  std::map<std::string, std::unique_ptr<RecordStore>> stores_;
};

/// These two say, for the log and for callers, what is wrong with a record.
inline Trouble record_trouble(const RecordStore& store, Trouble cause) {
  const char* lead = cause.reason == Reason::forbidden ? "usage is off, for lack of a right to "
                                                       : "cannot read or write ";
  cause.message = lead + store.location() + ": " + cause.message;
  return cause;
}

inline Trouble record_damage(const RecordStore& store, const Error& error) {
  return {Reason::held, store.location() + " cannot be read, and is left alone: " + error.message};
}

}  // namespace podpool
