// How a supervisor starts its worker and speaks to it.
//
//   gpuaware-worker EVENTS CONTROL PLAN                  run a plan
//   gpuaware-worker --stand-in CONTROL PMIX_LIBRARY      say goodbye to PMIx for a worker that was killed
//   gpuaware-worker --wake                               hold the GPU driver open until killed
//
// EVENTS and CONTROL are sockets. Events leave on the first; Surroundings, then lockstep's go-aheads, arrive
// on it. The second is served by a thread that outlives a crash of the others. Its lines are a letter and a
// text.
#pragma once

namespace gpuaware::worker_protocol {

constexpr const char* stand_in_flag = "--stand-in";
constexpr const char* wake_flag = "--wake";

// To the worker.
constexpr char announce = 'A';
constexpr char listen = 'L';
constexpr char leave = 'X';
// From the worker.
constexpr char notice = 'N';
constexpr char pmix_library = 'P';

}  // namespace gpuaware::worker_protocol
