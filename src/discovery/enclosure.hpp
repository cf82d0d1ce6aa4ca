// The launcher that started this process, if one did.
#pragma once

#include "system/environment.hpp"

namespace gpuaware {

struct Enclosure {
  std::string name;
  int rank = 0;
  // 0 where the launcher does not say.
  int ranks = 0;
  int local_rank = 0;
};

std::optional<Enclosure> find_enclosure(const Variables& environment);

// The MPI launcher among this process's ancestors. Empty under a resource manager's, which belongs to no MPI.
std::string enclosing_launcher_program();

// A launch prefix that would start the same job again, with no secrets in it.
std::string enclosing_command(const Enclosure& enclosure);

// The ABI of the MPI that a launcher or compiler wrapper comes with.
Abi family_of_program(const std::string& path);

// What a launcher sets for its ranks, as opposed to what the user set.
const Strings& launcher_variable_patterns();

}  // namespace gpuaware
