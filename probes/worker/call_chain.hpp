// The functions between an MPI call and a fault. Nothing here allocates, so a signal handler may use it.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>

namespace gpuaware {

// The MPI function that the worker is in, which stripped libraries would not reveal.
extern std::atomic<const char*> current_mpi_call;

class CallChain {
 public:
  // From the interrupted instruction, or from the library that called into the worker.
  void capture();
  // Outermost first, a tab before each name.
  void describe(char* out, std::size_t room) const;

 private:
  std::array<void*, 48> frames_{};
  std::size_t depth_ = 0;
  const char* mpi_call_ = nullptr;
};

}  // namespace gpuaware
