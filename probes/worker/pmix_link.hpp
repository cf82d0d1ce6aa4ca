// Keeps a PMIx launcher from killing the job when this worker cannot go on. A launcher forgives a client that
// finalizes, so a thread that no crash stops passes the news to the other ranks and then does that.
#pragma once

#include <string>

namespace gpuaware {

// Starts serving the supervisor's commands (worker_protocol.hpp).
void start_pmix_link(int control);
// Tells the supervisor which library a stand-in would need.
void report_pmix_library();
// Ends any listening that a stall started, before MPI_Finalize takes PMIx away.
void quiet_pmix_link();

[[noreturn]] void stand_in(int control, const std::string& pmix_library);

}  // namespace gpuaware
