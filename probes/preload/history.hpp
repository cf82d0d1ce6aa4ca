// What this rank has done lately, and what it has in flight. Fixed tables, because signal handlers read them.
#pragma once

#include <atomic>

#include "preload/gpu_memory.hpp"

namespace gpuaware::preload {

struct BufferUse {
  Word address = 0;
  // Or -1 where the call has a count for each rank.
  std::int64_t count = 0;
  std::uint64_t allocation = 0;
  int peer = none;
  Memory memory = Memory::host;
};

struct CallRecord {
  const Entry* entry = nullptr;
  void* site = nullptr;
  // Sent, then received.
  std::array<BufferUse, 2> buffers;
};

struct PendingRequest {
  Word handle = 0;
  // A persistent request is known, but not in flight, between its uses.
  bool active = false;
  CallRecord call;
};

struct History {
  std::array<CallRecord, 8> recent;
  std::atomic<std::uint64_t> calls{0};
  // Tests that complete nothing are not progress, and do not push other calls out of `recent`.
  std::atomic<std::uint64_t> progress{0};
  std::atomic<bool> waiting{false};
  std::atomic<bool> polled{false};
  // Beyond this many, requests go unwatched.
  std::array<PendingRequest, 4096> requests;
  std::atomic<bool> saw_gpu_request{false};

  void add(const CallRecord& call) {
    const std::uint64_t number = calls.load(std::memory_order_relaxed);
    recent[number % recent.size()] = call;
    calls.store(number + 1, std::memory_order_relaxed);
    advance();
  }
  void advance() { progress.store(progress.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed); }

  // The slot that holds `wanted`, among those where `handle` may be. Null if there is none.
  PendingRequest* slot(Word handle, Word wanted) {
    const std::size_t first = handle * 0x9E3779B97F4A7C15 >> 52U;
    for (std::size_t step = 0; step < 4; ++step) {
      PendingRequest& request = requests[(first + step) % requests.size()];
      if (__atomic_load_n(&request.handle, __ATOMIC_ACQUIRE) == wanted) return &request;
    }
    return nullptr;
  }
  PendingRequest* find(Word handle) { return handle == 0 ? nullptr : slot(handle, handle); }
  // Threads never share a request, so claiming a slot is all that must be atomic.
  PendingRequest* claim(Word handle) {
    if (PendingRequest* known = find(handle)) return known;
    PendingRequest* free = slot(handle, 0);
    Word empty = 0;
    return free != nullptr && __atomic_compare_exchange_n(&free->handle, &empty, handle, false,
                                                          __ATOMIC_ACQ_REL, __ATOMIC_RELAXED)
               ? free
               : nullptr;
  }
  static void forget(PendingRequest& request) {
    request.active = false;
    __atomic_store_n(&request.handle, 0, __ATOMIC_RELEASE);
  }
};

extern History history;
// The call that this thread is in, or null.
extern thread_local const CallRecord* current_call;

}  // namespace gpuaware::preload
