/* The all-to-all step of a distributed FFT, on two ranks. It opens the CUDA driver itself, so that the
   example builds without a toolkit. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

typedef int (*DriverFunction)(void*, void*, size_t);

static void driver(const char* name, void* first, void* second, size_t third) {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL);
  DriverFunction function = NULL;
  if (library != NULL) *(void**)&function = dlsym(library, name);
  if (function != NULL && function(first, second, third) == 0) return;
  fprintf(stderr, "%s failed\n", name);
  exit(1);
}

int main(int argc, char** argv) {
  void* context = NULL;
  driver("cuInit", NULL, NULL, 0);
  driver("cuDevicePrimaryCtxRetain", &context, NULL, 0);
  driver("cuCtxSetCurrent", context, NULL, 0);
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);

  const int counts[] = {1, 1};
  const int places[] = {0, 1};
  double row[] = {2 * rank, 2 * rank + 1};
  double column[2];
#if GPU_AWARE_MPI
  void* row_on_gpu = NULL;
  void* column_on_gpu = NULL;
  driver("cuMemAlloc_v2", &row_on_gpu, (void*)sizeof row, 0);
  driver("cuMemAlloc_v2", &column_on_gpu, (void*)sizeof column, 0);
  driver("cuMemcpy", row_on_gpu, row, sizeof row);
  driver("cuCtxSynchronize", NULL, NULL, 0);
  MPI_Alltoallv(row_on_gpu, counts, places, MPI_DOUBLE, column_on_gpu, counts, places, MPI_DOUBLE,
                MPI_COMM_WORLD);
  driver("cuMemcpy", column, column_on_gpu, sizeof column);
#else
  MPI_Alltoallv(row, counts, places, MPI_DOUBLE, column, counts, places, MPI_DOUBLE, MPI_COMM_WORLD);
#endif
  MPI_Finalize();
  return column[0] == rank && column[1] == 2 + rank ? 0 : 1;
}
