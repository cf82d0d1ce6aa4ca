#include "worker/call_chain.hpp"

#include <dlfcn.h>
#include <unwind.h>

#include <cstdio>
#include <cstring>

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker names these.
extern "C" char __executable_start, etext;

namespace gpuaware {

std::atomic<const char*> current_mpi_call{nullptr};

namespace {

bool in_worker(const void* address) { return address >= &__executable_start && address < &etext; }

// The C library picks its copy routines at start-up, and does not export the ones that it picked.
const char* copy_routine_at(void* address) {
  void* function = _Unwind_FindEnclosingFunction(static_cast<char*>(address) + 1);
  for (const char* name : {"memcpy", "memmove", "memset"}) {
    if (function != nullptr && function == dlsym(RTLD_DEFAULT, name)) return name;
  }
  return nullptr;
}

}  // namespace

void CallChain::capture() {
  depth_ = 0;
  mpi_call_ = current_mpi_call;
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* self) {
        auto& chain = *static_cast<CallChain*>(self);
        int interrupted = 0;
        auto* address = reinterpret_cast<char*>(_Unwind_GetIPInfo(context, &interrupted));
        if (interrupted != 0) chain.depth_ = 0;
        if (in_worker(address))
          return chain.depth_ == 0 && interrupted == 0 ? _URC_NO_REASON : _URC_END_OF_STACK;
        if (address == nullptr) return _URC_END_OF_STACK;
        // A return address belongs to the instruction before it.
        chain.frames_[chain.depth_++] = interrupted != 0 ? address : address - 1;
        return chain.depth_ < chain.frames_.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      this);
}

void CallChain::describe(char* out, std::size_t room) const {
  out[0] = '\0';
  const auto add = [&](const char* format, auto... values) {
    const std::size_t used = std::strlen(out);
    std::snprintf(out + used, room - used, format, values...);
  };
  if (mpi_call_ != nullptr) add("\t%s", mpi_call_);
  for (std::size_t index = depth_; index-- > 0;) {
    Dl_info place{};
    if (dladdr(frames_[index], &place) == 0) continue;
    const char* name = place.dli_sname != nullptr ? place.dli_sname : copy_routine_at(frames_[index]);
    if (name == nullptr) {
      const char* slash = std::strrchr(place.dli_fname, '/');
      add("\t%s+%#tx", slash != nullptr ? slash + 1 : place.dli_fname,
          static_cast<char*>(frames_[index]) - static_cast<char*>(place.dli_fbase));
    } else if (mpi_call_ == nullptr || std::strcmp(name + (name[0] == 'P' ? 1 : 0), mpi_call_) != 0) {
      add("\t%s", name);
    }
  }
}

}  // namespace gpuaware
