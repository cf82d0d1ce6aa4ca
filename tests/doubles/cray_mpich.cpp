// Cray MPICH's documented behaviour, around the real MPICH that the tests link this to. With a GTL in the
// process and the variable set, it stages the buffers of the core operations through the host. Otherwise it
// passes them on.
#include <link.h>

#include <cstdio>
#include <cstring>
#include <map>
#include <vector>

#include "staging.hpp"

namespace doubles {
namespace {

// Where each function's buffers stand.
const std::map<std::string, std::vector<std::size_t>> buffers_of = {
    {"Sendrecv", {0, 5}},  {"Isend", {0}},        {"Irecv", {0}},       {"Bcast", {0}},
    {"Allreduce", {0, 1}}, {"Allgather", {0, 3}}, {"Alltoall", {0, 3}}, {"Alltoallv", {0, 4}},
    {"Pack", {0, 3}},      {"Unpack", {0, 3}}};

std::map<int, std::vector<Staged>> in_flight;

bool has_gtl() {
  return dl_iterate_phdr(
             [](dl_phdr_info* library, std::size_t, void*) {
               return std::strstr(library->dlpi_name, "libmpi_gtl_") != nullptr ? 1 : 0;
             },
             nullptr) != 0;
}
bool switched_on() { return variable("MPICH_GPU_SUPPORT_ENABLED") == "1"; }

int real(const std::string& name, const Arguments& arguments) {
  static void* const mpich = dlopen("libmpi.so.12", RTLD_LAZY | RTLD_NOLOAD);
  return call(dlsym(mpich, name[0] == 'P' ? name.c_str() : ('P' + name).c_str()), arguments);
}

int stage(const std::string& name, Arguments arguments) {
  if (!has_gtl() || !switched_on()) return real(name, arguments);
  const std::string operation = name.substr(name.find('_') + 1);
  std::vector<Staged> staged = stage_buffers(arguments, buffers_of.at(operation));
  const int code = real(name, arguments);
  if (operation == "Isend" || operation == "Irecv") {
    in_flight[*reinterpret_cast<int*>(arguments[6])] = std::move(staged);
  } else {
    copy_back(staged);
  }
  return code;
}

int wait(const std::string& name, const Arguments& arguments) {
  const auto request = in_flight.extract(*reinterpret_cast<int*>(arguments[0]));
  const int code = real(name, arguments);
  if (request) copy_back(request.mapped());
  return code;
}

int init(const std::string& name, const Arguments& arguments) {
  if (!switched_on() || has_gtl()) return real(name, arguments);
  std::fputs(
      "MPICH ERROR [Rank 0] - Abort(-1) (rank 0 in comm 0): MPIDI_CRAY_init: GPU_SUPPORT_ENABLED is "
      "requested, but GTL library is not linked\n",
      stderr);
  std::abort();
}

int version(const std::string&, const Arguments& arguments) {
  *reinterpret_cast<int*>(arguments[1]) =
      std::snprintf(reinterpret_cast<char*>(arguments[0]), 256,
                    "MPI VERSION    : CRAY MPICH version 8.1.30.8 (ANL base 3.4a2)\n");
  return 0;
}

int query(const std::string&, const Arguments& arguments) {
  *reinterpret_cast<int*>(arguments[1]) = has_gtl() && switched_on() ? 1 : 0;
  return 0;
}

}  // namespace

DEFINE_MPI(MPI_Init, init)
DEFINE_MPI(PMPI_Init, init)
DEFINE_MPI(MPI_Comm_rank, real)
DEFINE_MPI(MPI_Get_library_version, version)
DEFINE_MPI(MPIX_GPU_query_support, query)
DEFINE_MPI(MPI_Sendrecv, stage)
DEFINE_MPI(PMPI_Sendrecv, stage)
DEFINE_MPI(MPI_Isend, stage)
DEFINE_MPI(MPI_Irecv, stage)
DEFINE_MPI(MPI_Wait, wait)
DEFINE_MPI(MPI_Bcast, stage)
DEFINE_MPI(MPI_Allreduce, stage)
DEFINE_MPI(MPI_Allgather, stage)
DEFINE_MPI(MPI_Alltoall, stage)
DEFINE_MPI(MPI_Alltoallv, stage)
DEFINE_MPI(MPI_Pack, stage)
DEFINE_MPI(MPI_Unpack, stage)

}  // namespace doubles
