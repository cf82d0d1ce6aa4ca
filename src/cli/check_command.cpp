#include <fmt/core.h>

#include "check/check.hpp"
#include "cli/output.hpp"
#include "diagnosis/diagnose.hpp"
#include "discovery/enclosure.hpp"
#include "reproducer/reproducer.hpp"
#include "supervision/supervisor.hpp"
#include "system/clock.hpp"
#include "system/process.hpp"

namespace gpuaware {
namespace {

Report report_of(const Evidence& evidence) {
  Report report = diagnose(evidence);
  report.created = timestamp();
  return report;
}

// Keeps the JSON files valid and current, for the case that this process is killed with the job.
class Checkpoints {
 public:
  Checkpoints(const OutputOptions& output, bool exact) : exact_(exact) {
    for (const std::string& path : {output.json_file, output.format == Format::json ? output.file : ""}) {
      if (!path.empty() && path != "-" && is_replaceable(path)) add_once(paths_, path);
    }
  }

  [[nodiscard]] bool wanted() const { return !paths_.empty(); }

  void save(const Evidence& so_far, const Progress& progress) {
    const std::optional<Series> series =
        progress.subject ? std::optional(series_of(*progress.subject)) : std::nullopt;
    if (!wanted() || (series && series == saved_series_) || now() < not_before_) return;
    const double start = now();
    saved_series_ = series;
    Evidence evidence = so_far;
    evidence.cut_short = {"interrupted", "the job was killed in " + activity_text(progress)};
    // The probes that are still to come would only make each save slower.
    evidence.planned = progress.subject ? std::vector{*progress.subject} : std::vector<Case>{};
    const std::string json = to_json(report_of(evidence));
    try {
      for (const std::string& path : paths_) write_file(path, json);
    } catch (const std::runtime_error&) {
      paths_.clear();  // The final report will meet the same, and say so.
    }
    // A launcher's kill reaches only its ranks. Outside one, saving need not keep up.
    if (!exact_) not_before_ = now() + std::max(0.25, 20 * (now() - start));
  }

 private:
  Strings paths_;
  bool exact_;
  std::optional<Series> saved_series_;
  double not_before_ = 0;
};

// With what is needed to repeat it: the launch, and the seed.
std::string repeatable(const Invocation& invocation, const std::optional<Enclosure>& enclosure) {
  const Request& request = invocation.options.request;
  const bool seedless = request.soak_seconds > 0 && !contains(invocation.command, "--seed");
  return (enclosure ? enclosing_command(*enclosure) + ' ' : "") + invocation.command +
         (seedless ? fmt::format(" --seed {}", request.seed) : "");
}

}  // namespace

int check_command(const Invocation& invocation) {
  const Options& options = invocation.options;
  const std::optional<Enclosure> found = find_enclosure(invocation.environment);
  if (found && found->ranks > 1 && !options.request.launcher.empty())
    throw UsageError("--launcher is for a check that is started alone, and this one is inside a job");
  const std::optional<Enclosure> enclosure = options.request.launcher.empty() ? found : std::nullopt;
  const bool reports = !enclosure || enclosure->rank == 0;
  try {
    if (reports) require_outputs_writable(options.output);
    if (reports && !options.reproducer_directory.empty())
      prepare_reproducer_directory(options.reproducer_directory);
  } catch (const std::runtime_error&) {
    // The other ranks cannot know, and would wait for this one in MPI_Init. The error comes again with the
    // report.
    if (!enclosure || enclosure->ranks < 2) throw;
  }
  catch_interrupts();
  adopt_orphans();

  ProgressLine line;
  Checkpoints checkpoints(options.output, enclosure.has_value());
  const Watcher watcher = [&](const Evidence& so_far, const Progress& progress, bool is_trial) {
    line.show((is_trial ? "trying a cure: " : "") + activity_text(progress), progress.epoch > 0);
    if (!is_trial && (enclosure || so_far.run.launches == 1)) checkpoints.save(so_far, progress);
  };
  if (reports) line.show("starting", false);
  const std::optional<Evidence> evidence =
      run_check(options.request, reports ? repeatable(invocation, enclosure) : "", invocation.environment,
                {watcher, checkpoints.wanted()});
  end_orphans();
  line.clear();
  // A launcher loses rank 0's report if any other rank exits with an error.
  if (!evidence) return exit_code::yes;

  Report report = report_of(*evidence);
  try {
    if (!options.reproducer_directory.empty())
      write_reproducers(report, *evidence, options.reproducer_directory);
  } catch (const std::runtime_error& error) {
    print_error(error.what());
  }
  return deliver(report, invocation);
}

int inspect_command(const Invocation& invocation) {
  const Options& options = invocation.options;
  require_outputs_writable(options.output);
  const Evidence evidence = run_inspection(options.request, invocation.command, invocation.environment);
  // A file that cannot be read is bad input, where one that links no MPI is an answer.
  if (!options.request.target.app.empty() && !evidence.stack.program)
    throw UsageError(evidence.stack.obstacle->detail);
  return deliver(report_of(evidence), invocation);
}

}  // namespace gpuaware
