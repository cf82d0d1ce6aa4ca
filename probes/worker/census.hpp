// Collects who and where every rank is.
#pragma once

#include "gpu/gpu.hpp"
#include "worker/team.hpp"

namespace gpuaware {

// Complete on rank 0 only. `gpu` is null where this rank has none.
World take_census(Team& team, Setup setup, Gpu* gpu, const Surroundings& surroundings);

}  // namespace gpuaware
