// Errands that run in the background while the check's first job is still going.
#pragma once

#include <future>

#include "launch/campaign.hpp"

namespace gpuaware {

class HeadStart {
 public:
  // The errands' runs must be left alone until `wait` has returned.
  HeadStart(const Launcher& launcher, const Plan& settings, Run so_far, const std::vector<Errand>& errands,
            double deadline)
      : so_far_(std::move(so_far)),
        campaign_(launcher, settings, so_far_, [](const Errand&, const Progress&) {}),
        done_(std::async(std::launch::async,
                         [this, errands, deadline] { campaign_.run(errands, deadline); })) {}

  void wait() { done_.get(); }

 private:
  // A copy, since the first job goes on adding to its run.
  const Run so_far_;
  Campaign campaign_;
  std::future<void> done_;
};

}  // namespace gpuaware
