// Allocations made with the virtual memory management calls, which HIP copied from CUDA.
#pragma once

#include <cstddef>

#include "gpu/vendor_function.hpp"
#include "gpuaware/vocabulary.hpp"

namespace gpuaware {

struct VirtualLocation {
  int type;
  int device;
};
struct VirtualProperties {
  int type;
  int handle_types;
  VirtualLocation location;
  void* unused;
  unsigned char flags[8];
};
struct VirtualAccess {
  VirtualLocation location;
  int flags;
};
using VirtualHandle = unsigned long long;

constexpr int virtual_pinned = 1;
constexpr int virtual_on_device = 1;
constexpr int virtual_read_write = 3;

struct VirtualMemory {
  VendorFunction<std::size_t*, const VirtualProperties*, int> granularity;
  VendorFunction<VirtualHandle*, std::size_t, const VirtualProperties*, unsigned long long> create;
  VendorFunction<void**, std::size_t, std::size_t, void*, unsigned long long> reserve;
  VendorFunction<void*, std::size_t, std::size_t, VirtualHandle, unsigned long long> map;
  VendorFunction<VirtualHandle> drop;
  VendorFunction<void*, std::size_t, const VirtualAccess*, std::size_t> set_access;
  VendorFunction<void*, std::size_t> unmap;
  VendorFunction<void*, std::size_t> unreserve;

  // `library` has the `call` that throws the vendor's error.
  template <class Library>
  void* allocate(const Library& library, int device, Bytes requested) const {
    const VirtualProperties properties = on(device);
    const VirtualAccess access{properties.location, virtual_read_write};
    const Bytes bytes = whole_granules(library, device, requested);
    VirtualHandle handle = 0;
    void* address = nullptr;
    library.call(create, &handle, bytes, &properties, 0);
    library.call(reserve, &address, bytes, 0, nullptr, 0);
    library.call(map, address, bytes, 0, handle, 0);
    library.call(set_access, address, bytes, &access, 1);
    // The mapping keeps the memory alive.
    library.call(drop, handle);
    return address;
  }

  template <class Library>
  void release(const Library& library, int device, void* address, Bytes requested) const {
    const Bytes bytes = whole_granules(library, device, requested);
    library.call(unmap, address, bytes);
    library.call(unreserve, address, bytes);
  }

  static VirtualProperties on(int device) {
    return {virtual_pinned, 0, {virtual_on_device, device}, nullptr, {}};
  }

  template <class Library>
  [[nodiscard]] Bytes whole_granules(const Library& library, int device, Bytes bytes) const {
    const VirtualProperties properties = on(device);
    std::size_t granule = 0;
    library.call(granularity, &granule, &properties, 0);
    return (bytes + granule - 1) / granule * granule;
  }
};

}  // namespace gpuaware
