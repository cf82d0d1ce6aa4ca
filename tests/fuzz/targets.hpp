// What must hold of each parser, whatever it is given. The unit tests try seeded mutations of each sample,
// and scripts/fuzz searches with coverage as its guide.
#pragma once

#include <string>
#include <vector>

namespace gpuaware::fuzz {

struct Target {
  std::string name;
  std::string sample;
  // Whether the parser accepted it. Throws if a property does not hold.
  bool (*check)(const std::string& input);
};

const std::vector<Target>& targets();

}  // namespace gpuaware::fuzz
