// Which cures to try next, given what has been tried.
#pragma once

#include "gpuaware/evidence.hpp"

namespace gpuaware {

// Trials that do not depend on each other. Empty when there is nothing more to learn.
std::vector<Trial> next_trials(const Evidence& evidence);

}  // namespace gpuaware
