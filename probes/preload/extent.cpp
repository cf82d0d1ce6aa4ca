#include "preload/extent.hpp"

#include <algorithm>

namespace gpuaware::preload {
namespace {

struct Peers {
  int count = 0;
  int rank = 0;
};

int neighbours_of(Word comm, int rank, bool sending) {
  static const MpiFunction<Word, int*> topology("PMPI_Topo_test");
  static const MpiFunction<Word, int*> dimensions("PMPI_Cartdim_get");
  static const MpiFunction<Word, int, int*> graph_degree("PMPI_Graph_neighbors_count");
  static const MpiFunction<Word, int*, int*, int*> degrees("PMPI_Dist_graph_neighbors_count");
  static const auto cartesian = static_cast<int>(program_mpi().constant("MPI_CART"));
  static const auto graph = static_cast<int>(program_mpi().constant("MPI_GRAPH"));
  int kind = 0;
  int in = 0;
  int out = 0;
  int weighted = 0;
  topology(comm, &kind);
  if (kind == cartesian) return dimensions(comm, &in) ? 2 * in : 0;
  if (kind == graph) return graph_degree(comm, rank, &in) ? in : 0;
  degrees(comm, &in, &out, &weighted);
  return sending ? out : in;
}

std::optional<Peers> peers_of(const MpiCall& call, const Side& side) {
  const ProgramMpi& mpi = program_mpi();
  const Function& function = call.entry.function;
  const Word comm = call.word(function.comm);
  Peers peers;
  int inter = 0;
  if (!mpi.is_inter(comm, &inter) || inter != 0 || !mpi.comm_size(comm, &peers.count) ||
      !mpi.comm_rank(comm, &peers.rank))
    return std::nullopt;
  if (side.at_root_only && peers.rank != call.integer(function.root)) return std::nullopt;
  if (function.neighbours) peers.count = neighbours_of(comm, peers.rank, &side == &function.sent);
  return peers;
}

struct Shape {
  Word type = 0;
  std::intptr_t stride = 1;
  std::intptr_t first = 0;
  std::intptr_t length = 1;
  int size = 1;
};

Shape shape_of(Word type) {
  const ProgramMpi& mpi = program_mpi();
  Shape shape{type, 0, 0, 0, 0};
  std::intptr_t lower_bound = 0;
  mpi.extent(type, &lower_bound, &shape.stride);
  mpi.true_extent(type, &shape.first, &shape.length);
  mpi.type_size(type, &shape.size);
  return shape;
}

void extend(Reach& reach, std::int64_t start, std::int64_t count, const Shape& shape) {
  if (count <= 0 || shape.length <= 0) return;
  const std::int64_t travel = (count - 1) * shape.stride;
  const std::int64_t begin = start + shape.first + std::min<std::int64_t>(travel, 0);
  const std::int64_t end = start + shape.first + shape.length + std::max<std::int64_t>(travel, 0);
  const bool is_first = reach.begin == reach.end;
  reach.begin = is_first ? begin : std::min(reach.begin, begin);
  reach.end = is_first ? end : std::max(reach.end, end);
  reach.bytes += count * std::max(shape.size, 0);
  if (shape.size != shape.length || shape.first != 0) reach.sparse_type = shape.type;
}

std::int64_t element_of(Word array, int index, bool wide) {
  return wide ? reinterpret_cast<const std::int64_t*>(array)[index]
              : reinterpret_cast<const int*>(array)[index];
}

}  // namespace

std::optional<Reach> reach_of(const MpiCall& call, const Side& side) {
  const ProgramMpi& mpi = program_mpi();
  const Function& function = call.entry.function;
  if (side.peer != none && call.integer(side.peer) == mpi.proc_null) return std::nullopt;
  const bool is_collective = function.comm != none && side.peer == none;
  const std::optional<Peers> peers = is_collective ? peers_of(call, side) : Peers{};
  if (!peers) return std::nullopt;

  const bool wide = call.entry.large_counts;
  const auto count_at = [&](int index) { return element_of(call.word(side.count), index, wide); };
  // A count of zero may come with no valid type.
  if (side.extent <= Extent::count_for_each_peer && call.count(side.count) <= 0) return std::nullopt;
  const Shape shape =
      side.type == none || side.extent == Extent::typed ? Shape{} : shape_of(call.word(side.type));
  Reach reach;
  if (side.extent == Extent::count) extend(reach, 0, call.count(side.count), shape);
  if (side.extent == Extent::count_for_each_peer)
    extend(reach, 0, call.count(side.count) * peers->count, shape);
  if (side.extent == Extent::own_count) extend(reach, 0, count_at(peers->rank), shape);
  for (int peer = 0;
       peer < peers->count && side.extent >= Extent::displaced && side.extent != Extent::own_count; ++peer) {
    if (count_at(peer) <= 0) continue;
    if (side.extent == Extent::sum_of_counts) {
      extend(reach, reach.bytes / std::max(shape.size, 1) * shape.stride, count_at(peer), shape);
    } else if (side.extent == Extent::displaced) {
      extend(reach, element_of(call.word(side.count + 1), peer, wide) * shape.stride, count_at(peer), shape);
    } else {
      extend(reach, element_of(call.word(side.count + 1), peer, wide || function.neighbours), count_at(peer),
             shape_of(mpi.handle_at(call.word(side.type), static_cast<std::size_t>(peer))));
    }
  }
  return reach.begin == reach.end ? std::nullopt : std::optional(reach);
}

bool is_made_of_addresses(Word type) {
  // MPICH refuses the older call for a type that was made with large counts.
  static const MpiFunction<Word, std::int64_t*, std::int64_t*, std::int64_t*, std::int64_t*, int*> wide(
      "PMPI_Type_get_envelope_c");
  static const MpiFunction<Word, std::int64_t*, std::int64_t*, std::int64_t*, int*> narrow(
      "PMPI_Type_get_envelope");
  std::int64_t integers = 0;
  std::int64_t addresses = 0;
  std::int64_t counts = 0;
  std::int64_t types = 0;
  int combiner = 0;
  const bool known = wide.address != nullptr ? wide(type, &integers, &addresses, &counts, &types, &combiner)
                                             : narrow(type, &integers, &addresses, &types, &combiner);
  // A struct or an hindexed type of several blocks. A resized type has two addresses and nothing else.
  return !known || types > 1 || (addresses > 1 && integers > 0) || (counts > 4 && integers == 0);
}

}  // namespace gpuaware::preload
