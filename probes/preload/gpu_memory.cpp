#include "preload/gpu_memory.hpp"

#include <link.h>

#include <atomic>
#include <cstring>

#include "gpu/cuda_api.hpp"
#include "gpu/hip_api.hpp"

namespace gpuaware::preload {
namespace {

static_assert(cuda::pointer_buffer_id == hip::pointer_buffer_id &&
              cuda::pointer_is_managed == hip::pointer_is_managed &&
              cuda::pointer_range_start == hip::pointer_range_start &&
              cuda::pointer_range_size == hip::pointer_range_size &&
              cuda::pointer_memory_type == hip::pointer_memory_type && cuda::not_ready == hip::not_ready);

struct Driver {
  int (*attribute)(void*, int, Word) = nullptr;
  int (*query_stream)(void*) = nullptr;
  // HIP only: a failed call would otherwise show in the program's own hipGetLastError.
  int (*peek_error)() = nullptr;
  int (*take_error)() = nullptr;
  int device_type = cuda::memory_type_device;

  template <class Call>
  [[nodiscard]] int quietly(const Call& call) const {
    const bool was_clear = peek_error != nullptr && peek_error() == 0;
    const int error = call();
    if (error != 0 && was_clear) take_error();
    return error;
  }
  [[nodiscard]] std::uint64_t ask(int which, Word address) const {
    std::uint64_t value = 0;
    return quietly([&] { return attribute(&value, which, address); }) == 0 ? value : 0;
  }
};

Driver the_driver;
std::atomic<bool> driver_found{false};
std::atomic<unsigned long long> libraries_searched{0};

template <class Function>
void bind(Function& function, void* library, const char* name) {
  function = reinterpret_cast<Function>(dlsym(library, name));
}

void adopt(const char* path, bool is_hip) {
  void* library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return;
  bind(the_driver.attribute, library,
       is_hip ? hip::hipPointerGetAttribute.name : cuda::cuPointerGetAttribute.name);
  bind(the_driver.query_stream, library, is_hip ? hip::hipStreamQuery.name : cuda::cuStreamQuery.name);
  if (int version = 0; is_hip && hip::hipRuntimeGetVersion(library, &version) == 0) {
    bind(the_driver.peek_error, library, "hipPeekAtLastError");
    bind(the_driver.take_error, library, "hipGetLastError");
    the_driver.device_type = hip::memory_type_device(version / hip::version_per_major);
  }
  driver_found = the_driver.attribute != nullptr && the_driver.query_stream != nullptr;
}

// Searches again only when the program has loaded something since.
const Driver* driver() {
  if (driver_found) return &the_driver;
  std::array<const char*, 2> paths{};
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* found) {
        const bool is_program = library->dlpi_name[0] == '\0';
        if (is_program && libraries_searched.exchange(library->dlpi_adds) == library->dlpi_adds) return 1;
        if (std::strstr(library->dlpi_name, "/libcuda.so") != nullptr)
          static_cast<const char**>(found)[0] = library->dlpi_name;
        if (std::strstr(library->dlpi_name, "/libamdhip64") != nullptr)
          static_cast<const char**>(found)[1] = library->dlpi_name;
        return 0;
      },
      paths.data());
  if (paths[0] != nullptr || paths[1] != nullptr)
    adopt(paths[paths[1] != nullptr ? 1 : 0], paths[1] != nullptr);
  return driver_found ? &the_driver : nullptr;
}

Memory memory_at(const Driver& gpu, Word address) {
  if ((gpu.ask(cuda::pointer_is_managed, address) & 0xFFU) != 0) return Memory::managed;
  if (static_cast<int>(gpu.ask(cuda::pointer_memory_type, address)) != gpu.device_type) return Memory::pinned;
  if (gpu.peek_error != nullptr || (gpu.ask(cuda::pointer_has_legacy_ipc, address) & 0xFFU) != 0)
    return Memory::device;
  return gpu.ask(cuda::pointer_pool, address) != 0 ? Memory::pool : Memory::vmm;
}

// A stretch of host addresses, and how many more times that is believed. The system may hand it to the GPU
// later.
struct KnownHost {
  Word stretch;
  int credit;
};
constexpr Word stretch_bytes = 64 * kib;
thread_local std::array<KnownHost, 256> known_hosts;
thread_local std::array<GpuAllocation, 64> known_allocations;

}  // namespace

GpuAllocation allocation_at(Word address) {
  const Driver* gpu = driver();
  const std::uint64_t id = gpu != nullptr ? gpu->ask(cuda::pointer_buffer_id, address) : 0;
  if (id == 0) return {};
  GpuAllocation& known = known_allocations[id % known_allocations.size()];
  if (known.id != id || address - known.base >= known.bytes) {
    known = {id, gpu->ask(cuda::pointer_range_start, address), gpu->ask(cuda::pointer_range_size, address),
             memory_at(*gpu, address)};
  }
  return known;
}

GpuAllocation allocation_of_buffer(Word address) {
  KnownHost& known = known_hosts[address / stretch_bytes % known_hosts.size()];
  if (known.stretch == address / stretch_bytes && known.credit-- > 0) return {};
  const GpuAllocation allocation = allocation_at(address);
  known = allocation.id == 0 ? KnownHost{address / stretch_bytes, 64} : KnownHost{};
  return allocation;
}

GpuState gpu_state() {
  const Driver* gpu = driver();
  const int error = gpu != nullptr ? gpu->quietly([&] { return gpu->query_stream(nullptr); }) : 0;
  return error == cuda::not_ready         ? GpuState::busy
         : error == cuda::illegal_address ? GpuState::faulted
                                          : GpuState::idle;
}

}  // namespace gpuaware::preload
