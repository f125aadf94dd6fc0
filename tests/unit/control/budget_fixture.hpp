#pragma once

#include "unit/control/group_fixture.hpp"

namespace podpool::sim {

class BudgetTest : public GroupTest {
 protected:
  void serve_with(const std::string& budget) { serve(work_profile + ("budget: " + budget)); }

  std::string why_short(const char* name) {
    const auto shortfall = controller(name).status().shortfall;
    return shortfall.size() == 1 && shortfall[0].reason == Reason::budget ? shortfall[0].message
                                                                          : "";
  }

  int yielding(const char* name) { return controller(name).status().counts.leaving; }

  void serve_with_timeout(const std::string& rest) {
    serve("profiles: {work: {max: 20, drainTimeout: 1m, worker: {image: work}}}\n" + rest);
  }

  /// Calls `each_second` until the pool has this many pods. Returns how long that took.
  Duration time_until(const char* name, int pods, const std::function<void(int)>& each_second) {
    const Instant start = world.now();
    for (int second = 0; live(name) < pods && second < 280; ++second) {
      each_second(second);
      world.run_for(1s);
    }
    return world.now() - start;
  }
};

}  // namespace podpool::sim
