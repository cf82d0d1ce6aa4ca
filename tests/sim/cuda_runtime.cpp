// libcudart. Like the real one it finds the driver's functions by handle, out of sight of interposers.
#include <dlfcn.h>

#include "device.hpp"

namespace {

template <class... Arguments>
int driver(const char* name, Arguments... arguments) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  constexpr int insufficient_driver = 35;
  if (library == nullptr) return insufficient_driver;
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name))(arguments...);
}

int use_device(int device) {
  void* context = nullptr;
  int error = driver("cuInit", 0);
  if (error == 0) error = driver("cuDeviceGet", &device, device);
  if (error == 0) error = driver("cuDevicePrimaryCtxRetain", &context, device);
  return error != 0 ? error : driver("cuCtxSetCurrent", context);
}

template <class... Arguments>
int in_context(const char* name, Arguments... arguments) {
  int device = 0;
  const int error = driver("cuCtxGetDevice", &device) == 0 ? 0 : use_device(0);
  return error != 0 ? error : driver(name, arguments...);
}

}  // namespace

extern "C" {

int cudaRuntimeGetVersion(int* out) {
  *out = SIM_RUNTIME_MAJOR * 1000;
  return 0;
}
const char* cudaGetErrorString(int error) {
  const char* text = "cudaErrorInsufficientDriver";
  driver("cuGetErrorString", error, &text);
  return text;
}
int cudaGetDeviceCount(int* out) { return driver("cuDeviceGetCount", out); }
int cudaSetDevice(int device) { return use_device(device); }
int cudaDeviceSynchronize() { return in_context("cuCtxSynchronize"); }
int cudaMalloc(void** out, std::size_t bytes) { return in_context("cuMemAlloc_v2", out, bytes); }
int cudaMallocManaged(void** out, std::size_t bytes, unsigned flags) {
  return in_context("cuMemAllocManaged", out, bytes, flags);
}
int cudaMallocHost(void** out, std::size_t bytes) { return in_context("cuMemAllocHost_v2", out, bytes); }
int cudaMallocAsync(void** out, std::size_t bytes, void* stream) {
  return in_context("cuMemAllocAsync", out, bytes, stream);
}
int cudaFree(void* base) {
  return base == nullptr ? in_context("cuCtxSynchronize") : in_context("cuMemFree_v2", base);
}
int cudaFreeHost(void* base) { return in_context("cuMemFreeHost", base); }
int cudaFreeAsync(void* base, void* stream) { return in_context("cuMemFreeAsync", base, stream); }
int cudaMemcpy(void* to, const void* from, std::size_t bytes, int) {
  const int error = in_context("cuCtxSynchronize");
  return error != 0 ? error : driver("cuMemcpy", to, from, bytes);
}
int cudaMemset(void* to, int byte, std::size_t bytes) { return in_context("cuMemsetD8_v2", to, byte, bytes); }
int cudaMemsetAsync(void* to, int byte, std::size_t bytes, void* stream) {
  return in_context("cuMemsetD8Async", to, byte, bytes, stream);
}
int cudaIpcGetMemHandle(void* out, void* address) { return in_context("cuIpcGetMemHandle", out, address); }
int cudaIpcOpenMemHandle(void** out, sim::IpcHandle handle, unsigned flags) {
  return in_context("cuIpcOpenMemHandle_v2", out, handle, flags);
}
int cudaGetSymbolSize() { return 13; }  // Invalid symbol: there is no device code.

}  // extern "C"
