// Cray MPICH needs two things: its GPU transport layer in the process, and a variable.
#include <fmt/core.h>

#include <functional>

#include "diagnosis/facts.hpp"
#include "inspection/program.hpp"

namespace gpuaware {
namespace {

// A preloaded one counts too.
std::string loaded_gtl(const Facts& facts) {
  if (facts.world != nullptr) {
    const auto is_gtl = [](const std::string& path) { return starts_with(file_name(path), "libmpi_gtl_"); };
    const std::string* path = find_first(facts.setup->loaded_libraries, is_gtl);
    return path != nullptr ? *path : "";
  }
  if (facts.evidence.stack.gtl) return facts.evidence.stack.gtl->path;
  const Strings preloads = split(value_of(facts.evidence.environment, "LD_PRELOAD"), ": ");
  const std::string* path =
      find_first(preloads, [](const std::string& each) { return contains(each, "libmpi_gtl_"); });
  return path != nullptr ? *path : "";
}

std::string vendor_of(const std::string& gtl) {
  return contains(file_name(gtl), "hsa") ? "hip" : contains(file_name(gtl), "cuda") ? "cuda" : "";
}

std::string wanted_vendor(const Facts& facts) {
  if (!facts.gpu_api().empty()) return facts.gpu_api();
  if (const std::optional<Program>& program = facts.evidence.stack.program) {
    if (program->static_gpu_runtime) return "cuda";
    for (const Dependency& library : program->libraries) {
      const bool programs_own =
          library.role == role::gpu_runtime && !starts_with(library.needed_by, "libmpi_gtl");
      if (programs_own) return starts_with(library.name, "libcudart") ? "cuda" : "hip";
    }
  }
  const std::string accelerator = value_of(facts.evidence.environment, "CRAY_ACCEL_TARGET");
  return starts_with(accelerator, "nvidia") ? "cuda"
         : starts_with(accelerator, "amd")  ? "hip"
                                            : vendor_of(loaded_gtl(facts));
}

std::string gtl_name(const Facts& facts) {
  return wanted_vendor(facts) == "cuda" ? "mpi_gtl_cuda" : "mpi_gtl_hsa";
}

Note link_advice(const Facts& facts) {
  const std::string accelerator = value_of(facts.evidence.environment, "CRAY_ACCEL_TARGET");
  const bool nvidia = wanted_vendor(facts) == "cuda";
  const bool fits = starts_with(accelerator, nvidia ? "nvidia" : "amd");
  const std::string module = fits     ? "craype-accel-" + replace_all(accelerator, "_", "-")
                             : nvidia ? "craype-accel-nvidia80 or -nvidia90"
                                      : "craype-accel-amd-gfx90a or -gfx942";
  return {"help", fmt::format("link with the module {} loaded, or add -L$CRAY_MPICH_ROOTDIR/gtl/lib -l{}",
                              module, gtl_name(facts))};
}

// What is wrong with the layer itself, whatever the variable says.
std::optional<Finding> gtl_fault(const Facts& facts) {
  const std::string gtl = loaded_gtl(facts);
  const std::optional<Plugin>& file = facts.evidence.stack.gtl;
  const std::optional<Program>& program = facts.evidence.stack.program;
  const auto fault = [&](const char* id, const std::string& message) {
    return Finding{id, Severity::error, Basis::inspected, message, {link_advice(facts)}};
  };
  if (gtl.empty() && !program && facts.setup == nullptr) return std::nullopt;
  if (gtl.empty()) {
    Finding finding = fault(
        "gtl-missing", program ? file_name(program->path) + " does not link Cray's GPU transport layer (GTL)"
                               : "Cray's GPU transport layer (GTL) was not found");
    const bool aborts = facts.treatment.unmet_switches().empty();
    finding.notes.insert(finding.notes.begin(),
                         {"so", aborts ? "MPI_Init aborts, since MPICH_GPU_SUPPORT_ENABLED=1"
                                       : "GPU buffers cannot work, whatever is set"});
    return finding;
  }
  if (!wanted_vendor(facts).empty() && vendor_of(gtl) != wanted_vendor(facts)) {
    return fault("gtl-mismatch", fmt::format("{} is for another vendor's GPUs", file_name(gtl)));
  }
  const auto is_driver = [](const std::string& name) {
    return starts_with(name, "libcuda.so") || starts_with(name, "libnvidia-ml");
  };
  const Strings missing = file ? filter(file->missing_libraries, std::not_fn(is_driver)) : Strings{};
  if (missing.empty()) return std::nullopt;
  return Finding{
      "gtl-mismatch",
      Severity::error,
      Basis::inspected,
      fmt::format("{} needs {}, which the loader does not find", file_name(gtl), join(missing, ", ")),
      {{"help",
        "load the ROCm or CUDA module of that major version, or a cray-mpich that was built for this one"}}};
}

}  // namespace

bool Facts::uses_gtl() const {
  const StackRow* stack = mpi != nullptr ? find_stack(mpi->name) : nullptr;
  return stack != nullptr && stack->uses_gtl;
}

Outcome gtl_outcome(const Facts& facts) {
  if (!facts.uses_gtl()) return {Status::skipped, "this is not Cray MPICH"};
  if (const std::optional<Finding> fault = gtl_fault(facts)) return {Status::error, fault->message};
  if (facts.world == nullptr) return {Status::skipped, "MPI did not start"};
  const bool on_everywhere = all_of(facts.world->setups, [&](const Setup& setup) {
    return all_of(facts.treatment.remedies(), [&](const Remedy& remedy) {
      return !remedy.row->is_switch() ||
             remedy.row->is_satisfied_by(
                 lookup(setup.environment, remedy.row->name).value_or(remedy.row->default_value));
    });
  });
  const std::string name = file_name(loaded_gtl(facts));
  return on_everywhere ? Outcome{Status::pass, name + " is loaded and switched on"}
                       : Outcome{Status::error, name + " is loaded, but MPICH_GPU_SUPPORT_ENABLED is not 1"};
}

Findings gtl_findings(const Facts& facts) {
  if (!facts.uses_gtl()) return {};
  if (std::optional<Finding> fault = gtl_fault(facts)) return {*fault};
  Findings findings;
  if (!facts.evidence.stack.program) {
    findings.push_back({"gtl-link",
                        Severity::warning,
                        Basis::documented,
                        facts.world != nullptr
                            ? "the check loaded the GTL itself; your program must link it too"
                            : "a program must link the GTL",
                        {link_advice(facts), {"check", "gpuaware-check inspect PROGRAM"}}});
  }
  if (facts.gpu_api() == "hip") {
    if (auto finding = pairing_finding(facts.mpi->name, summarise_mpi(facts).version, "ROCm",
                                       facts.setup->gpu.runtime_version)) {
      findings.push_back(*finding);
    }
  }
  return findings;
}

Strings gtl_link_libraries(const Facts& facts) {
  if (!facts.uses_gtl()) return {};
  if (const std::string gtl = loaded_gtl(facts); !gtl.empty() && !gtl_fault(facts)) return {gtl};
  const std::string root = value_of(facts.evidence.environment, "CRAY_MPICH_ROOTDIR");
  return {root.empty() ? gtl_name(facts) : root + "/gtl/lib/lib" + gtl_name(facts) + ".so"};
}

}  // namespace gpuaware
