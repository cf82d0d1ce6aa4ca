// Preloaded, this gives any MPI a GPU-aware MPI_Sendrecv, and nothing more.
#include "staging.hpp"

namespace doubles {
namespace {

int sendrecv(const std::string& name, Arguments arguments) {
  const std::vector<Staged> staged = stage_buffers(arguments, {0, 5});
  const int code = call(next_definition(name), arguments);
  copy_back(staged);
  return code;
}

}  // namespace

DEFINE_MPI(MPI_Sendrecv, sendrecv)
DEFINE_MPI(PMPI_Sendrecv, sendrecv)

}  // namespace doubles
