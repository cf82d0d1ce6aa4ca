// Which operations, memory kinds and sizes the program used, as a --require list for its own CI.
#pragma once

#include "gpuaware/vocabulary.hpp"
#include "preload/functions.hpp"

namespace gpuaware::preload {

void note_usage(const Entry& entry, Memory memory, Bytes bytes, bool has_gaps, bool in_place);

// Every rank calls it, before MPI_Finalize.
void report_usage();

}  // namespace gpuaware::preload
