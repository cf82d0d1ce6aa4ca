// The least that any check must cost: a GPU context, MPI_Init and MPI_Finalize. The argument is the MPI
// library.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

namespace {

void* open_library(const char* name) {
  void* library = dlopen(name, RTLD_LAZY | RTLD_GLOBAL);
  if (library != nullptr) return library;
  std::fprintf(stderr, "%s\n", dlerror());
  std::exit(1);
}

template <class... Arguments>
void call(void* library, const char* name, Arguments... arguments) {
  if (reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name))(arguments...) == 0) return;
  std::fprintf(stderr, "%s failed\n", name);
  std::exit(1);
}

}  // namespace

int main(int count, char** values) {
  if (count != 2) return 2;
  void* mpi = open_library(values[1]);
  void* driver = open_library("libcuda.so.1");
  void* context = nullptr;
  call(driver, "cuInit", 0);
  call(driver, "cuDevicePrimaryCtxRetain", &context, 0);
  call(driver, "cuCtxSetCurrent", context);
  call(mpi, "MPI_Init", nullptr, nullptr);
  call(mpi, "MPI_Finalize");
}
