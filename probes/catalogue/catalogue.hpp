// Every probe, in the order in which a check runs them. Listing, selection and the worker all read this.
#pragma once

#include <string>
#include <vector>

#include "catalogue/script.hpp"

namespace gpuaware {

namespace trait {
enum : unsigned {
  core = 1U << 0U,
  // Needs no other rank.
  local = 1U << 1U,
  // Sums elements, whose type the variant picks.
  reduces = 1U << 2U,
  nonblocking = 1U << 3U,
  // Takes a count for each rank, so the `uneven` variant applies.
  irregular = 1U << 4U,
  // Frees what it allocates, which can leave MPI's caches stale for whatever is allocated next.
  frees = 1U << 5U,
  // Runs under --full, or when asked for by name.
  thorough = 1U << 6U,
  // Tests the GPU, not MPI: one node, device memory, no host control.
  gpu_only = 1U << 7U,
  // Reads the loaded libraries instead of moving data.
  inspects = 1U << 8U,
  // Repeats with new seeds for as long as --soak says.
  endures = 1U << 9U,
  // Fails only when an address comes back, so a reproducer keeps all its rounds and repeats them.
  recycles = 1U << 10U,
};
}

struct Probe {
  std::string name;
  std::string group;
  std::string description;
  void (*build)(Script&) = nullptr;
  unsigned traits = 0;
  // The only sizes that make sense, if it has such.
  std::vector<Bytes> sizes = {};

  [[nodiscard]] bool is(unsigned any_trait) const { return (traits & any_trait) != 0; }
};

using Probes = std::vector<Probe>;

const Probes& catalogue();
// Null for an unknown name.
const Probe* find_probe(std::string_view name);
const Probe& probe_of(const Case& subject);
// What its buffers hold, which sets their alignment and the sizes that make a difference.
Element element_of(const Case& subject);

constexpr std::uint64_t epoch_seed(std::uint64_t seed, int epoch) {
  return seed * 1'000'003 + static_cast<std::uint64_t>(epoch);
}
std::vector<Step> script_for(const Case& subject, Place place, std::uint64_t seed = 0);

// The same with host buffers.
Case control_of(const Case& subject);
// Otherwise its control takes long, and runs only if the case fails.
bool is_controlled_first(const Case& subject);

// Whether a job of this shape has anywhere to run the case.
struct JobShape {
  int ranks = 0;
  int nodes = 0;
};
bool can_run(const Case& subject, JobShape shape);

// The sizes at which `sendrecv` is timed and its path observed.
constexpr std::array<Bytes, 5> measured_sizes = {16, kib, 16 * kib, 256 * kib, 4 * mib};
// Once `vector` has passed, this much is timed in pieces of this length, against contiguous data.
constexpr Bytes strided_size = 4 * kib;
constexpr Bytes strided_piece = 8;

// The families that the catalogue is made of.
Probes point_to_point_probes();
Probes collective_probes();
Probes datatype_probes();
Probes one_sided_probes();
Probes allocation_probes();

}  // namespace gpuaware
