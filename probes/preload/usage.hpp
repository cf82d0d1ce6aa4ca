// Which operations, memory kinds and sizes the program used, as a --require list for its own CI.
#pragma once

#include "gpuaware/vocabulary.hpp"
#include "preload/functions.hpp"

namespace gpuaware::preload {

// The table of uses then stays below every eager limit, so that ranks which finish early need not wait for
// rank 0.
constexpr std::size_t most_probes = 80;

void note_usage(const Entry& entry, Memory memory, Bytes bytes, bool has_gaps, bool in_place);

// Every rank calls it, before MPI_Finalize.
void report_usage();

}  // namespace gpuaware::preload
