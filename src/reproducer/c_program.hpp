// Prints the scripts of a case's ranks as one C program.
#pragma once

#include "catalogue/script.hpp"

namespace gpuaware {

// `scripts` has one for each rank. `gpu_api` is "cuda" or "hip".
std::string c_program(const Case& subject, const std::vector<std::vector<Step>>& scripts,
                      const std::string& gpu_api);

}  // namespace gpuaware
