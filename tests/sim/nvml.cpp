// libnvidia-ml.so.1, without which UCX's CUDA plug-in does not load. It knows of no links or fabrics.
namespace {
constexpr int not_supported = 3;
}

extern "C" {
int nvmlInit_v2() { return 0; }
int nvmlShutdown() { return 0; }
const char* nvmlErrorString(int) { return "not supported by the simulated device"; }
int nvmlDeviceGetCount_v2(unsigned* out) {
  *out = 0;
  return 0;
}
int nvmlDeviceGetHandleByIndex_v2() { return not_supported; }
int nvmlDeviceGetFieldValues() { return not_supported; }
int nvmlDeviceGetGpuFabricInfo() { return not_supported; }
int nvmlDeviceGetGpuFabricInfoV() { return not_supported; }
int nvmlDeviceGetNvLinkRemotePciInfo_v2() { return not_supported; }
int nvmlDeviceGetPciInfo_v3() { return not_supported; }
}
