// Shrinks what each failure needs to have run before it, which is usually nothing.
#pragma once

#include "gpuaware/evidence.hpp"

namespace gpuaware {

// Replays that do not depend on each other. Empty when there is nothing more to learn.
std::vector<Replay> next_replays(const Evidence& evidence);
// A workaround may be tried beside a fault's first replay, since it is tried again if that finds a prelude.
bool must_wait(const std::vector<Trial>& trials, const std::vector<Replay>& replays);

}  // namespace gpuaware
