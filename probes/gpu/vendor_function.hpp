// Typed names for the functions of a GPU library that is loaded at run time. All return 0 or an error code.
#pragma once

#include <dlfcn.h>

namespace gpuaware {

// Both vendors' "not supported", for a function that this version of the library lacks.
constexpr int gpu_not_supported = 801;

template <class... Parameters>
struct VendorFunction {
  const char* name;

  // `scope` is a library's handle, or RTLD_DEFAULT.
  int operator()(void* scope, Parameters... arguments) const {
    void* address = dlsym(scope, name);
    return address == nullptr ? gpu_not_supported
                              : reinterpret_cast<int (*)(Parameters...)>(address)(arguments...);
  }
};

#define GPUAWARE_DECLARE_FUNCTION(name, ...) constexpr VendorFunction<__VA_ARGS__> name{#name};
#define GPUAWARE_DECLARE_CONSTANT(name, value, vendor_name) constexpr int name = value;

}  // namespace gpuaware
