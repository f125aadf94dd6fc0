#pragma once

#include <map>
#include <memory>
#include <string>

namespace podpool::gateway {

/// Bounds how many of something there may be, in all and for each holder.
class Places {
 public:
  Places(int most, int most_each) : most_(most), most_each_(most_each) {}

  /// Null if there is none. It is given back when the last copy goes, even after this object.
  std::shared_ptr<void> take(const std::string& holder) {
    const auto held = counts_->by_holder.find(holder);
    if (counts_->all >= most_ || (held != counts_->by_holder.end() && held->second >= most_each_))
      return nullptr;
    ++counts_->all;
    ++counts_->by_holder[holder];
    return {counts_.get(), [counts = counts_, holder](void* /*same*/) {
              --counts->all;
              if (--counts->by_holder[holder] == 0) counts->by_holder.erase(holder);
            }};
  }

  [[nodiscard]] int taken() const { return counts_->all; }

 private:
  struct Counts {
    int all = 0;
    std::map<std::string, int> by_holder;
  };

  int most_;
  int most_each_;
  std::shared_ptr<Counts> counts_ = std::make_shared<Counts>();
};

}  // namespace podpool::gateway
