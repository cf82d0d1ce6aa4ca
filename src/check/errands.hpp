// The further launches that a check's evidence calls for.
#pragma once

#include "gpuaware/evidence.hpp"
#include "launch/campaign.hpp"

namespace gpuaware {

// Those that a further job can run. A nested one has one node.
std::vector<Case> reachable(const Evidence& evidence, const std::vector<Case>& cases);

// A nested job is two ranks on one node, with rank 0's environment.
bool nested_job_differs(const Evidence& evidence);

// Each puts its results in its own trial or replay.
std::vector<Errand> trial_errands(const Evidence& evidence, std::vector<Trial>& round);
std::vector<Errand> replay_errands(std::vector<Replay>& round);
// Missing controls and the narrowing of sizes, with their results going to `run`.
std::vector<Errand> follow_up_errands(const Evidence& evidence, Run& run);

}  // namespace gpuaware
