// What happens around each MPI call of the program.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "preload/extent.hpp"
#include "preload/incident.hpp"
#include "preload/lifetime.hpp"
#include "preload/usage.hpp"

namespace gpuaware::preload {

History history;
thread_local const CallRecord* current_call = nullptr;

namespace {

const bool checks_queued_work = std::getenv(run_protocol::queued_variable) != nullptr;

int forward(Entry& entry, const Arguments& a) {
  if (entry.next == nullptr && (entry.next = next_definition(entry.symbol)) == nullptr) {
    std::fprintf(stderr, "gpuaware-check: the program calls %s, which its MPI does not have\n", entry.symbol);
    std::abort();
  }
  using Next = int (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);
  return reinterpret_cast<Next>(entry.next)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10],
                                            a[11]);
}

void check_extent(const CallRecord& record, const BufferUse& buffer, const GpuAllocation& allocation,
                  const Reach& reach) {
  const auto offset = static_cast<std::int64_t>(buffer.address - allocation.base);
  const std::int64_t excess = offset + reach.end - static_cast<std::int64_t>(allocation.bytes);
  if (excess <= 0 && offset + reach.begin >= 0) return;
  // Host registrations, and mappings of virtual memory, may lie side by side as one buffer.
  const bool may_continue = allocation.memory == Memory::vmm &&
                            allocation_at(buffer.address + static_cast<Word>(reach.end) - 1).id != 0;
  if (allocation.memory == Memory::pinned || may_continue ||
      (reach.sparse_type != 0 && is_made_of_addresses(reach.sparse_type)))
    return;
  Text text;
  text.add(
      "the %s buffer of %s reaches %lld bytes %s its allocation: it starts at offset %lld of %llu bytes, and "
      "the call covers %lld",
      &buffer == record.buffers.data() ? "send" : "receive", name_of_call(record),
      static_cast<long long>(excess > 0 ? excess : -(offset + reach.begin)), excess > 0 ? "beyond" : "before",
      static_cast<long long>(offset), static_cast<unsigned long long>(allocation.bytes),
      static_cast<long long>(reach.end - reach.begin));
  report_mistake(Incident::buffer_too_small, text, nullptr);
}

void examine(const MpiCall& call, const Side& side, CallRecord& record, BufferUse& buffer) {
  if (side.buffer == none) return;
  buffer.address = call.word(side.buffer);
  buffer.count = side.extent <= Extent::count_for_each_peer ? call.count(side.count) : -1;
  buffer.peer = side.peer != none ? call.integer(side.peer) : none;
  const GpuAllocation allocation = allocation_of_buffer(buffer.address);
  if (allocation.id == 0) return;
  const std::optional<Reach> reach = reach_of(call, side);
  if (!reach) return;
  buffer.allocation = allocation.id;
  buffer.memory = allocation.memory;
  const bool in_place = call.entry.function.sent.buffer != none &&
                        call.word(call.entry.function.sent.buffer) == program_mpi().in_place;
  note_usage(call.entry, allocation.memory, static_cast<Bytes>(reach->bytes), reach->sparse_type != 0,
             in_place);
  check_extent(record, buffer, allocation, *reach);
  if (checks_queued_work && gpu_state() == GpuState::busy) {
    Text text;
    text.add("%s is given a GPU buffer while work is still queued on the GPU", name_of_call(record));
    report_mistake(Incident::queued_work, text, nullptr);
  }
}

int transfer(Entry& entry, const Arguments& arguments, CallRecord& record) {
  const MpiCall call{entry, arguments};
  const Function& function = entry.function;
  examine(call, function.sent, record, record.buffers[0]);
  examine(call, function.received, record, record.buffers[1]);
  const bool on_gpu = record.buffers[0].allocation != 0 || record.buffers[1].allocation != 0;
  // By the time a request is blamed, a Fortran binding's caller can no longer be found.
  if (on_gpu && function.request != none) record.site = site_beyond_bindings(record.site);
  history.add(record);
  const int code = forward(entry, arguments);
  if (code != 0 || function.request == none) return code;
  if (PendingRequest* request = history.claim(program_mpi().handle_at(call.word(function.request), 0))) {
    request->call = record;
    request->active = function.kind == Kind::starts;
    if (on_gpu) history.saw_gpu_request.store(true, std::memory_order_relaxed);
  }
  return code;
}

int handle_requests(Entry& entry, const Arguments& arguments, const CallRecord& record) {
  const Function& function = entry.function;
  const ProgramMpi& mpi = program_mpi();
  const Word handles = arguments[static_cast<std::size_t>(function.request)];
  const auto count =
      static_cast<std::size_t>(handles == 0                ? 0
                               : function.several_requests ? std::max(static_cast<int>(arguments[0]), 0)
                                                           : 1);
  // MPI overwrites the handles that it completes.
  std::array<PendingRequest*, 64>
      few;  // NOLINT(cppcoreguidelines-pro-type-member-init): clearing it would cost more than the rest
  std::vector<PendingRequest*> many(count > few.size() ? count : 0);
  PendingRequest** known = count > few.size() ? many.data() : few.data();
  for (std::size_t index = 0; index < count; ++index) {
    PendingRequest* request = known[index] = history.find(mpi.handle_at(handles, index));
    if (request == nullptr) continue;
    if (function.kind == Kind::starts_persistent) request->active = true;
    if (request->active && function.kind != Kind::frees) check_still_allocated(*request);
  }
  if (function.kind != Kind::tests) history.add(record);
  if (function.kind == Kind::tests) history.polled.store(true, std::memory_order_relaxed);
  const int code = forward(entry, arguments);
  for (std::size_t index = 0; index < count && function.kind != Kind::starts_persistent; ++index) {
    PendingRequest* request = known[index];
    if (request == nullptr) continue;
    if (mpi.handle_at(handles, index) != request->handle) {
      History::forget(*request);
      history.advance();
    } else if (request->call.entry->function.kind == Kind::persistent) {
      // Its handle does not show whether it completed, and a false alarm is worse than a missed one.
      request->active = false;
    }
  }
  return code;
}

}  // namespace

int intercept(Entry& entry, const Arguments& arguments, void* caller) {
  // MPI calls itself, and profilers call PMPI.
  if (current_call != nullptr) return forward(entry, arguments);
  CallRecord record{&entry, caller, {}};
  // A C++ error handler may throw through here.
  struct Scope {
    ~Scope() {
      current_call = nullptr;
      history.waiting.store(false, std::memory_order_relaxed);
    }
  } const scope;
  current_call = &record;
  history.waiting.store(true, std::memory_order_relaxed);
  if (entry.function.kind >= Kind::starts_persistent) return handle_requests(entry, arguments, record);
  const int code = transfer(entry, arguments, record);
  if (world_rank < 0 && code == 0) on_mpi_started();
  return code;
}

}  // namespace gpuaware::preload
