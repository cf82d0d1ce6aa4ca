// Prints the scripts of a case's ranks as one C function.
#pragma once

#include <map>

#include "catalogue/script.hpp"

namespace gpuaware {

struct Scripts {
  Case subject;
  std::vector<std::vector<Step>> of_ranks;
};

// The slot in the array `kept` of each allocation that cases share, as they do in a worker.
using KeptSlots = std::map<KeptKey, std::size_t>;

std::string c_function(const std::string& name, const Scripts& scripts, KeptSlots& slots);
// An expression that allocates it when it is first used.
std::string kept_allocation(const KeptKey& key, std::size_t slot);
std::string c_type(Element element);

}  // namespace gpuaware
