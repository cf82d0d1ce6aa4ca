#include "discovery/enclosure.hpp"

#include <unistd.h>

#include "knowledge/secrets.hpp"
#include "system/process.hpp"

namespace gpuaware {
namespace {

struct LauncherVariables {
  const char* name;
  // Present only under this launcher.
  const char* sign;
  const char* rank;
  const char* ranks;
  const char* local_rank;
};

// Innermost first: ranks inherit the variables of the Slurm step that started their launcher's daemon.
constexpr LauncherVariables launchers[] = {
    {"Open MPI's launcher", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
     "OMPI_COMM_WORLD_LOCAL_RANK"},
    {"Hydra", "MPI_LOCALRANKID", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"},
    {"Hydra", "PMI_PORT", "PMI_ID", "PMI_SIZE", "MPI_LOCALRANKID"},
    {"mpirun_rsh", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE",
     "MV2_COMM_WORLD_LOCAL_RANK"},
    {"jsrun", "JSM_NAMESPACE_SIZE", "JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", "JSM_NAMESPACE_LOCAL_RANK"},
    {"Flux", "FLUX_JOB_SIZE", "FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_TASK_LOCAL_ID"},
    {"srun", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"},
    {"PALS", "PALS_RANKID", "PALS_RANKID", "PMI_SIZE", "PALS_LOCAL_RANKID"},
    {"a PMI launcher", "PMI_RANK", "PMI_RANK", "PMI_SIZE", "PMI_LOCAL_RANK"},
    {"a PMIx launcher", "PMIX_NAMESPACE", "PMIX_RANK", "", ""},
};

// A shell that srun or salloc opened is a step too, but what is typed there was not launched.
bool is_slurm_shell(const Variables& environment) {
  constexpr long long first_special_step = 0xFFFFFFF0;
  return environment.count("SLURM_PTY_PORT") != 0 && value_of(environment, "SLURM_STEP_NUM_TASKS") == "1"
             ? true
             : parse_integer(value_of(environment, "SLURM_STEP_ID")).value_or(0) >= first_special_step;
}

}  // namespace

std::optional<Enclosure> find_enclosure(const Variables& environment) {
  const auto number = [&](const char* name, int otherwise) {
    return static_cast<int>(parse_integer(value_of(environment, name)).value_or(otherwise));
  };
  for (const LauncherVariables& launcher : launchers) {
    const int rank = number(launcher.rank, -1);
    if (environment.count(launcher.sign) == 0 || rank < 0) continue;
    if (std::string_view(launcher.name) == "srun" && is_slurm_shell(environment)) return std::nullopt;
    return Enclosure{launcher.name, rank, number(launcher.ranks, 0),
                     std::max(0, number(launcher.local_rank, rank))};
  }
  return std::nullopt;
}

Abi family_of_program(const std::string& path) {
  const std::string real = real_path(path);
  const std::string name = file_name(real);
  if (any_glob_matches({"orterun", "orted", "prte", "prted", "prterun", "opal_wrapper"}, name))
    return Abi::open_mpi;
  if (any_glob_matches({"*hydra*", "*.mpich", "mpirun_rsh", "mpispawn", "*.gforker"}, name))
    return Abi::mpich;
  if (is_file(parent_of(real) + "/ompi_info")) return Abi::open_mpi;
  return is_file(parent_of(real) + "/mpiexec.hydra") ? Abi::mpich : Abi::unknown;
}

std::string enclosing_launcher_program() {
  for (pid_t process = getppid(); process > 0;) {
    std::string program = real_path("/proc/" + std::to_string(process) + "/exe");
    const std::string name = file_name(program);
    if (any_glob_matches(
            {"orterun", "orted", "prte", "prted", "prterun", "hydra_pmi_proxy", "mpispawn", "mpiexec.*"},
            name)) {
      return program;
    }
    const std::optional<ProcessStatus> status = status_of(process);
    if (!status || any_glob_matches({"slurmstepd", "palsd", "flux-shell", "jsmd"}, name)) break;
    process = status->parent;
  }
  return {};
}

std::string enclosing_command(const Enclosure& enclosure) {
  // On the first node, the launcher that the user typed is often an ancestor.
  for (std::optional<ProcessStatus> status = status_of(getpid()); status && status->parent > 0;
       status = status_of(status->parent)) {
    Strings words = split(read_if_present("/proc/" + std::to_string(status->parent) + "/cmdline"), {"\0", 1});
    if (words.empty() ||
        !any_glob_matches({"mpiexec*", "mpirun*", "orterun", "prterun"}, file_name(words[0])))
      continue;
    const auto ours = std::find_if(words.begin(), words.end(), [](const std::string& word) {
      return file_name(word) == file_name(own_program());
    });
    if (ours == words.end()) break;
    words.erase(ours, words.end());
    if (file_name(words[0]) == "prterun") words[0] = "mpiexec";
    return scrubbed_line(words);
  }
  const std::string name = enclosure.name == "Flux"                        ? "flux run"
                           : has(Strings{"srun", "jsrun"}, enclosure.name) ? enclosure.name
                                                                           : "mpiexec";
  const char* nodes = enclosure.name == "srun" ? std::getenv("SLURM_STEP_NUM_NODES") : nullptr;
  return name + (nodes != nullptr ? " -N " + shell_quote(nodes) : "") + " -n " +
         std::to_string(enclosure.ranks);
}

const Strings& launcher_variable_patterns() {
  static const Strings patterns = {"PMI_*",
                                   "PMIX_[!M]*",
                                   "PMIX_MCA_mca_base_component_show_load_errors",
                                   "PRTE_[!M]*",
                                   "PALS_*",
                                   "FLUX_*",
                                   "JSM_*",
                                   "HYDI_*",
                                   "HYDRA_BSTRAP_*",
                                   "HYDRA_IP_VERSION",
                                   "HYDRA_LAUNCH_TYPE",
                                   "MPI_LOCAL*",
                                   "MV2_COMM_WORLD_*",
                                   "I_MPI_INFO_*",
                                   "I_MPI_INTERNAL_*",
                                   "I_MPI_PIN_INFO",
                                   "I_MPI_PIN_MAPPING",
                                   "I_MPI_HYDRA_UUID",
                                   "I_MPI_HYDRA_TOPOLIB",
                                   "I_MPI_RETURN_WIN_MEM_NUMA",
                                   "I_MPI_BIND_WIN_ALLOCATE",
                                   "OMPI_COMM_WORLD_*",
                                   "OMPI_WORLD_*",
                                   "OMPI_UNIVERSE_SIZE",
                                   "OMPI_APP_CTX_NUM_PROCS",
                                   "OMPI_NUM_APP_CTX",
                                   "OMPI_ARGV",
                                   "OMPI_COMMAND",
                                   "OMPI_FILE_LOCATION",
                                   "OMPI_FIRST_RANKS",
                                   "OMPI_LIBDIR_LOC",
                                   "OMPI_TOOL_NAME",
                                   "OMPI_VERSION",
                                   "OMPI_MCA_PREFIXES",
                                   "OMPI_MCA_ess*",
                                   "OMPI_MCA_orte_*",
                                   "OMPI_MCA_pmix",
                                   "OMPI_MCA_initial_wdir",
                                   "OMPI_MCA_cpu_type",
                                   "OMPI_MCA_num_procs",
                                   "OMPI_MCA_mpi_oversubscribe",
                                   "OMPI_MCA_shmem_RUNTIME_QUERY_hint",
                                   "OMPI_MCA_rmaps_*",
                                   "OMPI_MCA_hwloc_base_*",
                                   "OPAL_USER_PARAMS_GIVEN"};
  return patterns;
}

}  // namespace gpuaware
