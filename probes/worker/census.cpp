#include "worker/census.hpp"

#include "model/host_name.hpp"
#include "worker/shared_library.hpp"

namespace gpuaware {
namespace {

// The libraries that decide how GPU data moves.
Strings notable_libraries() {
  const Strings patterns = {
      "libmpi*",    "libuc[cp].so*", "libuct_*",     "libfabric.so*",     "lib*-fi.so*",    "libhcoll*",
      "libgdrapi*", "libcuda*",      "libamdhip64*", "libhsa-runtime*",   "libcxi*",        "libpmix*",
      "libnccl*",   "libpami*",      "libpscom*",    "mca_accelerator_*", "mca_btl_smcuda*"};
  Strings libraries = filter(loaded_libraries(), [&](const std::string& path) {
    return any_glob_matches(patterns, file_name(path));
  });
  std::sort(libraries.begin(), libraries.end());
  return libraries;
}

Rank describe_rank(const Team& team, Gpu* gpu, const Surroundings& surroundings) {
  Rank rank;
  rank.rank = team.rank();
  rank.node = team.node_leader();
  rank.host = host_name();
  rank.cores = surroundings.cores;
  rank.visible_devices = surroundings.visible_devices;
  rank.node_gpus = static_cast<int>(surroundings.gpus.size());
  if (gpu == nullptr) return rank;
  rank.visible_gpus = gpu->visible_devices;
  rank.free_gpu_mib = static_cast<int>(gpu->free_bytes() / mib);
  const GpuLocation* location =
      find_first(surroundings.gpus, [&](const GpuLocation& each) { return each.bus_id == gpu->bus_id; });
  rank.gpu = location != nullptr ? *location : GpuLocation{gpu->bus_id, "", true};
  return rank;
}

}  // namespace

World take_census(Team& team, Setup setup, Gpu* gpu, const Surroundings& surroundings) {
  setup.loaded_libraries = notable_libraries();
  setup.kernel_support = surroundings.kernel_support;
  setup.environment = surroundings.environment;
  // Only a setup that differs from rank 0's travels, which keeps this cheap in large jobs.
  const std::string mine = encode(setup);
  const std::string usual = team.broadcast(mine, 0);
  const Strings entries =
      team.gather(encode(describe_rank(team, gpu, surroundings)) + '\n' + (mine == usual ? "" : mine));

  World world;
  std::map<std::string, int> setup_numbers;
  std::map<int, int> node_numbers;
  for (const std::string& entry : entries) {
    const Strings parts = split(entry, "\n");
    Rank& rank = world.ranks.emplace_back(decode<Rank>(parts.at(0)));
    const auto [known, is_new] =
        setup_numbers.try_emplace(parts.size() > 1 ? parts[1] : usual, world.setups.size());
    if (is_new) world.setups.push_back(decode<Setup>(known->first));
    rank.setup = known->second;
    rank.node = node_numbers.try_emplace(rank.node, node_numbers.size()).first->second;
  }
  world.nodes = team.shape().nodes;
  return world;
}

}  // namespace gpuaware
