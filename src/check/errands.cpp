#include "check/errands.hpp"

#include "check/follow_up.hpp"

namespace gpuaware {

std::vector<Case> reachable(const Evidence& evidence, const std::vector<Case>& cases) {
  return filter(
      cases, [&](const Case& subject) { return !evidence.enclosed || subject.scope == Scope::intra_node; });
}

bool nested_job_differs(const Evidence& evidence) {
  const World& world = *evidence.run.world;
  return evidence.enclosed && (world.ranks.size() != 2 || world.nodes != 1 || world.setups.size() != 1 ||
                               world.ranks[0].visible_devices != world.ranks[1].visible_devices);
}

std::vector<Errand> trial_errands(const Evidence& evidence, std::vector<Trial>& round) {
  std::vector<Errand> errands;
  errands.reserve(round.size());
  for (Trial& trial : round)
    errands.push_back({reachable(evidence, trial.cases), trial.settings, &trial.run, true});
  return errands;
}

std::vector<Errand> replay_errands(std::vector<Replay>& round) {
  std::vector<Errand> errands;
  errands.reserve(round.size());
  for (Replay& replay : round) errands.push_back({replay.cases, {}, &replay.run});
  return errands;
}

std::vector<Errand> follow_up_errands(const Evidence& evidence, Run& run) {
  std::vector<Errand> errands;
  for (const std::vector<Case>& wanted : follow_up_cases(evidence)) {
    if (std::vector<Case> cases = reachable(evidence, wanted); !cases.empty())
      errands.push_back({std::move(cases), {}, &run});
  }
  return errands;
}

}  // namespace gpuaware
