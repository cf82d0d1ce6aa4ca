// A library of its own, preloaded only where MPI has these: mpi4py takes a name's presence for support.
#include "preload/functions.hpp"

namespace gpuaware::preload {

#define GPUAWARE_WRAP(Name, ...) \
  GPUAWARE_DEFINE(MPI_##Name##_c, true, __VA_ARGS__) GPUAWARE_DEFINE(PMPI_##Name##_c, true, __VA_ARGS__)

GPUAWARE_COUNTED_FUNCTIONS(GPUAWARE_WRAP)

}  // namespace gpuaware::preload
