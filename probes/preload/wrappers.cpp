#include "preload/functions.hpp"

namespace gpuaware::preload {

#define GPUAWARE_WRAP(Name, ...) \
  GPUAWARE_DEFINE(MPI_##Name, false, __VA_ARGS__) GPUAWARE_DEFINE(PMPI_##Name, false, __VA_ARGS__)

GPUAWARE_COUNTED_FUNCTIONS(GPUAWARE_WRAP)
GPUAWARE_OTHER_FUNCTIONS(GPUAWARE_WRAP)

}  // namespace gpuaware::preload
