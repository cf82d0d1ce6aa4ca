// The start and the end of the program's use of MPI, and of its buffers.
#pragma once

#include "preload/history.hpp"

namespace gpuaware::preload {

void on_mpi_started();

// Reports a GPU buffer of this request that the driver no longer knows.
void check_still_allocated(PendingRequest& request);

// For how long this rank has waited in MPI with nothing completing.
int seconds_stalled();

}  // namespace gpuaware::preload
