#include "check/check.hpp"

#include <future>

#include "check/follow_up.hpp"
#include "check/planner.hpp"
#include "check/trials.hpp"
#include "diagnosis/results.hpp"
#include "discovery/selection.hpp"
#include "knowledge/secrets.hpp"
#include "launch/head_start.hpp"
#include "system/clock.hpp"
#include "system/process.hpp"

namespace gpuaware {
namespace {

constexpr int most_rounds = 12;

Evidence begin(const Request& request, const std::string& command, const Variables& environment) {
  Evidence evidence;
  evidence.request = request;
  evidence.command = command;
  evidence.environment = recordable(environment);
  return evidence;
}

Plan settings_for(const Request& request) {
  const double timeout = request.timeout_seconds - request.soak_seconds;
  Plan plan;
  plan.target = request.target;
  plan.measure_strides = request.full;
  plan.ask_ucx = request.full || meets({"ucx"}, request.required);
  plan.hang_seconds = std::min(10.0, timeout / 4);
  plan.start_seconds = std::min(60.0, timeout / 2);
  plan.soak_seconds = request.soak_seconds;
  plan.seed = request.seed;
  return plan;
}

// Whether the launch got as far as probes, so that more launches can tell more.
bool reached_probes(const Run& run) {
  return !run.results.empty() && !any_of(run.results, [](const Result& result) {
    return result.outcome.from_outside && !failed(result.outcome.status);
  });
}

class Check {
 public:
  Check(const Request& request, const std::string& command, const Variables& environment, const Watch& watch)
      : request_(request),
        environment_(environment),
        watch_(watch),
        evidence_(begin(request, command, environment)),
        settings_(settings_for(request)),
        // Ending a job that is stuck takes a moment too.
        deadline_(now() + request.timeout_seconds - std::min(1.5, request.timeout_seconds / 4)) {
    evidence_.planned = plan_cases(request);
  }

  Evidence alone() {
    std::string chosen_because;
    try {
      start_campaign(request_.launcher.empty() ? choose_launcher(chosen_because)
                                               : users_launcher(request_.launcher, environment_));
      unfinished_ = campaign_->run_once({evidence_.planned, {}, &evidence_.run}, deadline_for_probes());
    } catch (const NotFound& absence) {
      evidence_.cut_short = {absence.reason, absence.what()};
    }
    // Behind the user's launcher may lie another system, of which this one's files say nothing.
    if (!evidence_.run.stack && request_.launcher.empty())
      evidence_.run.stack = inspect_stack(request_.target, "", environment_);
    adopt_stack();
    if (evidence_.stack.mpi && !chosen_because.empty()) evidence_.stack.mpi->chosen_because = chosen_because;
    return finish();
  }

  std::optional<Evidence> enclosed(const Enclosure& enclosure) {
    evidence_.enclosed = true;
    evidence_.launcher = enclosure.name;
    Recorder recorder(evidence_.run);
    std::future<Evidence> outcome;
    supervise(plan_in_job(enclosure), enclosure, environment_, [&](const Event& event) {
      if (enclosure.rank != 0 || outcome.valid()) return;
      recorder.record(event);
      if (std::holds_alternative<Stack>(event)) adopt_stack();
      if (const auto* progress = std::get_if<Progress>(&event)) {
        watch_.watcher(evidence_, *progress, false);
        consider_head_start(*progress);
      }
      // The worker takes up to half a second to leave, and nested jobs need not wait for that.
      if (is_last(event)) outcome = std::async(std::launch::async, [&] { return finish_enclosed(recorder); });
    });
    return outcome.valid() ? std::optional(outcome.get()) : std::nullopt;
  }

 private:
  Evidence finish_enclosed(const Recorder& recorder) {
    evidence_.run.launches = 1;
    evidence_.run.breakdown = recorder.breakdown;
    if (reached_probes(evidence_.run) && start_nested_campaign())
      unfinished_ = campaign_->remainder({reachable(evidence_.planned), {}, &evidence_.run}, recorder.fatal);
    return finish();
  }

  Launcher choose_launcher(std::string& chosen_because) {
    const Selection selection = select_libraries(request_.target, "", environment_);
    if (!selection.program) {
      settings_.target.mpi = selection.mpi.library;
      chosen_because = selection.mpi.because;
    }
    return own_launcher(selection.mpi.library, environment_);
  }

  void start_campaign(const Launcher& launcher) {
    if (!evidence_.enclosed) evidence_.launcher = scrubbed_line(launcher.prefix);
    launcher_ = launcher;
    if (request_.jobs > 0) launcher_->slots = request_.jobs;
    campaign_.emplace(*launcher_, settings_, evidence_.run,
                      [this](const Errand& errand, const Progress& progress) {
                        if (!evidence_.stack.mpi) adopt_stack();
                        watch_.watcher(evidence_, progress, errand.is_trial);
                        if (!errand.is_trial) consider_head_start(progress);
                      });
  }

  // A launch spends seconds starting, so what can be decided early starts beside the first job.
  void consider_head_start(const Progress& progress) {
    if (!progress.subject || evidence_.run.launches > 1) return;
    const bool past_sendrecv = !has(Strings{"ipc", "sendrecv"}, progress.subject->probe);
    if (past_sendrecv && !std::exchange(switches_considered_, true)) start_switch_trials();
    if (progress.subject->sweep && !std::exchange(narrowing_considered_, true)) start_narrowing();
  }

  [[nodiscard]] bool has_room_for_head_start() {
    return !head_start_ && (!evidence_.enclosed || start_nested_campaign()) && campaign_->slots() > 1;
  }

  void start_switch_trials() {
    if (!request_.try_cures || !Results(evidence_.run).unaware() || !has_room_for_head_start()) return;
    std::vector<Trial> round = next_trials(evidence_);
    if (!any_of(round, [](const Trial& trial) { return trial.purpose == Purpose::switches; })) return;
    early_trials_ = std::move(round);
    head_start_.emplace(*launcher_, settings_, evidence_.run, errands_of(early_trials_), deadline_);
  }

  // Only series that pass are swept, so the failures so far can be narrowed meanwhile.
  void start_narrowing() {
    if (!has_room_for_head_start()) return;
    early_run_.world = evidence_.run.world;
    head_start_.emplace(*launcher_, settings_, evidence_.run, follow_up_errands(early_run_), deadline_);
  }

  void collect_head_start() {
    if (!head_start_) return;
    head_start_->wait();
    evidence_.trials = std::move(early_trials_);
    append(evidence_.run.results, early_run_.results);
    evidence_.run.launches += early_run_.launches;
  }

  [[nodiscard]] std::vector<Errand> follow_up_errands(Run& run) const {
    std::vector<Errand> errands;
    for (const std::vector<Case>& cases : follow_up_cases(evidence_)) {
      if (!reachable(cases).empty()) errands.push_back({reachable(cases), {}, &run});
    }
    return errands;
  }

  [[nodiscard]] std::vector<Errand> errands_of(std::vector<Trial>& round) const {
    std::vector<Errand> errands;
    errands.reserve(round.size());
    for (Trial& trial : round) errands.push_back({reachable(trial.cases), trial.settings, &trial.run, true});
    return errands;
  }

  void adopt_stack() { evidence_.stack = evidence_.run.stack.value_or(Stack{}); }

  // Where a fatal probe would cost the job, extras that nobody asked for stay out of it.
  [[nodiscard]] Plan plan_in_job(const Enclosure& enclosure) const {
    Plan plan = settings_;
    plan.cases = evidence_.planned;
    if (!request_.full && !survives_failures(request_.target, enclosure, environment_)) {
      const std::vector<Requirement> deciding = deciding_requirements(request_);
      plan.cases = filter(plan.cases, [&](Case subject) {
        if (subject.memory == Memory::host && !meets(subject, deciding)) subject.memory = Memory::device;
        return subject.probe == "ipc" || (meets(subject, deciding)) || !request_.required.empty();
      });
    }
    plan.inspect = true;
    plan.lockstep = watch_.in_lockstep;
    plan.seconds_left = deadline_ - now();
    return plan;
  }

  bool start_nested_campaign() {
    if (campaign_ || !evidence_.stack.mpi) return campaign_.has_value();
    if (!evidence_.stack.program) settings_.target.mpi = evidence_.stack.mpi->library;
    try {
      start_campaign(nested_launcher(evidence_.stack.mpi->library, environment_));
    } catch (const NotFound& absence) {
      evidence_.no_further_jobs = absence.what();
    }
    return campaign_.has_value();
  }

  // A nested job has one node.
  [[nodiscard]] std::vector<Case> reachable(const std::vector<Case>& cases) const {
    return filter(cases, [&](const Case& subject) {
      return !evidence_.enclosed || subject.scope == Scope::intra_node;
    });
  }

  // A stack on which everything is fatal must leave time to try its cure.
  [[nodiscard]] double deadline_for_probes() const {
    const double reserved = request_.try_cures ? (request_.timeout_seconds - request_.soak_seconds) / 8 : 0;
    return deadline_ - reserved;
  }

  // Workarounds can be tried while extras are still costing launches. A fault that those show gets its turn.
  [[nodiscard]] bool can_try_cures_meanwhile() const {
    if (!request_.try_cures || request_.full || head_start_ || campaign_->slots() < 2) return false;
    const std::vector<Requirement> deciding = deciding_requirements(request_);
    for (const Errand& errand : unfinished_) {
      if (any_of(errand.cases, [&](const Case& subject) { return meets(subject, deciding); })) return false;
    }
    const std::vector<Trial> round = next_trials(evidence_);
    return !round.empty() &&
           all_of(round, [](const Trial& trial) { return trial.purpose == Purpose::workaround; });
  }

  // Narrowing a failure and trying its cures do not wait for each other.
  void follow_up() {
    bool learning = true;
    for (int count = 0; count < most_rounds && now() < deadline_ && interrupted() == 0; ++count) {
      std::vector<Trial> round = request_.try_cures ? next_trials(evidence_) : std::vector<Trial>{};
      std::vector<Errand> errands = errands_of(round);
      if (learning) append(errands, follow_up_errands(evidence_.run));
      append(errands, std::exchange(unfinished_, {}));
      if (errands.empty()) return;
      const std::size_t known = evidence_.run.results.size();
      campaign_->run(errands, deadline_);
      append(evidence_.trials, round);
      learning = evidence_.run.results.size() > known;
    }
  }

  Evidence finish() {
    if (!unfinished_.empty() && !can_try_cures_meanwhile())
      campaign_->run(std::exchange(unfinished_, {}), deadline_for_probes());
    collect_head_start();
    if (campaign_ && reached_probes(evidence_.run)) follow_up();
    if (!request_.try_cures) evidence_.no_further_jobs = "--no-trials was given";
    if (interrupted() != 0)
      evidence_.cut_short = {"interrupted", "interrupted by " + signal_name(interrupted())};
    head_start_.reset();
    campaign_.reset();
    evidence_.run.in_progress.reset();
    evidence_.seconds = now() - start_;
    return std::move(evidence_);
  }

  const Request& request_;
  const Variables& environment_;
  const Watch& watch_;
  Evidence evidence_;
  Plan settings_;
  const double start_ = now();
  const double deadline_;
  std::optional<Launcher> launcher_;
  std::optional<Campaign> campaign_;
  // What the first launch left for further ones.
  std::vector<Errand> unfinished_;
  std::vector<Trial> early_trials_;
  Run early_run_;
  std::optional<HeadStart> head_start_;
  bool switches_considered_ = false;
  bool narrowing_considered_ = false;
};

}  // namespace

std::optional<Evidence> run_check(const Request& request, const std::string& command,
                                  const Variables& environment, const Watch& watch) {
  const std::optional<Enclosure> enclosure =
      request.launcher.empty() ? find_enclosure(environment) : std::nullopt;
  Check check(request, command, environment, watch);
  return enclosure ? check.enclosed(*enclosure) : check.alone();
}

Evidence run_inspection(const Request& request, const std::string& command, const Variables& environment) {
  const double start = now();
  Evidence evidence = begin(request, command, environment);
  // The launcher that this user would type.
  const std::string launcher =
      find_program(request.launcher.empty() ? "mpiexec" : request.launcher[0], environment);
  evidence.stack = inspect_stack(request.target, "", environment);
  if (!launcher.empty() && (evidence.stack.program || !request.launcher.empty())) {
    evidence.stack.launcher = launcher;
    evidence.stack.launcher_family = family_of_program(launcher);
  }
  evidence.seconds = now() - start;
  return evidence;
}

}  // namespace gpuaware
