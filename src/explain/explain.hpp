// The text of `gpuaware-check explain`.
#pragma once

#include "explain/log_scanner.hpp"

namespace gpuaware {

// The likeliest cause first. Each sighting supports the first of its signature's causes that the log favours.
std::string explain_sightings(const std::vector<Sighting>& sightings);

// For a finding's id, or "applications". Empty for any other word.
std::optional<std::string> explain_word(const std::string& word);

}  // namespace gpuaware
