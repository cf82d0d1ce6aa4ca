// A launch spends seconds starting, so what the first job's early results call for starts beside it.
#pragma once

#include <future>

#include "check/errands.hpp"

namespace gpuaware {

class HeadStart {
 public:
  // `find_room` gives the check's campaign if that could run another job now, and otherwise null.
  HeadStart(std::function<const Campaign*()> find_room, double deadline)
      : find_room_(std::move(find_room)), deadline_(deadline) {}

  // For each case of the first job.
  void consider(const Evidence& so_far, const Case& starting);
  [[nodiscard]] bool has_begun() const { return campaign_.has_value(); }
  // Waits, and adds what was learned.
  void collect(Evidence& evidence);
  // Waits for the launchers too.
  void end() { campaign_.reset(); }

 private:
  void try_switches(const Evidence& so_far);
  void begin(const Evidence& so_far, const Campaign& model, const std::vector<Errand>& errands);

  const std::function<const Campaign*()> find_room_;
  const double deadline_;
  bool past_sendrecv_ = false;
  bool in_sweeps_ = false;
  // A copy, since the first job goes on adding to its run.
  Run first_;
  std::vector<Trial> trials_;
  Run narrowing_;
  std::optional<Campaign> campaign_;
  std::future<void> done_;
};

}  // namespace gpuaware
