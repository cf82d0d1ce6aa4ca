// Prints some cases as one C program.
#pragma once

#include "reproducer/c_function.hpp"

namespace gpuaware {

// It runs them in order, `passes` times. `gpu_api` is "cuda" or "hip".
std::string c_program(const std::vector<Scripts>& cases, int passes, const std::string& gpu_api);

}  // namespace gpuaware
