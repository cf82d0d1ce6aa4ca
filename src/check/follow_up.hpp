// The cases that earlier results call for: missing controls and, under --full, the exact sizes at which
// results change.
#pragma once

#include "gpuaware/evidence.hpp"

namespace gpuaware {

// Each inner list is for one launch. Empty when nothing is left to ask.
std::vector<std::vector<Case>> follow_up_cases(const Evidence& evidence);

// Sizes strictly between one that passes and one that fails, starting at the side that passes, so that the
// first fatal one still leaves all that came before it.
std::vector<Bytes> sizes_between(Bytes passing, Bytes failing, Bytes step);

}  // namespace gpuaware
