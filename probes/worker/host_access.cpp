#include "worker/host_access.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <utility>

#include "worker/call_chain.hpp"

namespace gpuaware::host_access {
namespace {

struct Range {
  std::atomic<void*> allocation{nullptr};
  std::uintptr_t start = 0;
  Bytes bytes = 0;
  // Huge pages spare a long message its page faults, and cost a short one the clearing of megabytes.
  bool mostly_used = false;
  std::atomic<bool> open{false};
};

// A fixed table, because a signal handler reads it.
std::array<Range, 1024> ranges;
std::atomic<bool> faulted{false};
bool touched = false;
CallChain first_fault;

const auto page = static_cast<Bytes>(sysconf(_SC_PAGESIZE));

// Raw system calls, out of sight of the memory hooks that MPI libraries install.
bool open(Range& range) {
  if (syscall(SYS_mprotect, range.start, range.bytes, PROT_READ | PROT_WRITE) != 0) return false;
  syscall(SYS_madvise, range.start, range.bytes, range.mostly_used ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  range.open = true;
  return true;
}

bool has_pages(const Range& range) {
  std::vector<unsigned char> resident(range.bytes / page);
  syscall(SYS_mincore, range.start, range.bytes, resident.data());
  return any_of(resident, [](unsigned char flags) { return (flags & 1U) != 0; });
}

void close(Range& range) {
  touched = touched || has_pages(range);
  syscall(SYS_madvise, range.start, range.bytes, MADV_DONTNEED);
  syscall(SYS_mprotect, range.start, range.bytes, PROT_NONE);
  range.open = false;
}

Range* slot_of(const void* allocation) {
  return find_first(ranges, [&](const Range& range) { return range.allocation == allocation; });
}

}  // namespace

void watch(void* address, Bytes bytes, Bytes bytes_in_use, Opening opening) {
  Range* range = slot_of(nullptr);
  if (range == nullptr) return;
  const auto first = reinterpret_cast<std::uintptr_t>(address);
  range->start = first - first % page;
  range->bytes = (first + bytes - range->start + page - 1) / page * page;
  range->mostly_used = bytes_in_use >= mib;
  range->allocation = address;
  if (opening == Opening::at_once) open(*range);
}

void unwatch(void* address) {
  Range* range = slot_of(address);
  if (range == nullptr) return;
  if (range->open) close(*range);
  range->allocation = nullptr;
}

Fault on_fault(void* address) {
  Range* range = find_first(ranges, [&](const Range& candidate) {
    return candidate.allocation != nullptr &&
           reinterpret_cast<std::uintptr_t>(address) - candidate.start < candidate.bytes;
  });
  if (range == nullptr) return Fault::elsewhere;
  if (!open(*range)) return Fault::unsurvivable;
  if (!faulted.exchange(true)) first_fault.capture();
  return Fault::survived;
}

bool seen() {
  touched = touched || any_of(ranges, [](const Range& range) { return range.open && has_pages(range); });
  return touched || faulted;
}

std::optional<Strings> take() {
  const bool pages_appeared = std::exchange(touched, false);
  if (!faulted) return pages_appeared ? std::optional(Strings{}) : std::nullopt;
  std::array<char, 4096> names{};
  first_fault.describe(names.data(), names.size());
  faulted = false;
  return split(names.data(), "\t");
}

}  // namespace gpuaware::host_access
