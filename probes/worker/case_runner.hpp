// Takes every rank through the cases of a plan together, and reports each result.
#pragma once

#include "worker/channel.hpp"
#include "worker/interpreter.hpp"
#include "worker/turnstile.hpp"

namespace gpuaware {

class CaseRunner {
 public:
  CaseRunner(Workbench bench, const Plan& plan, Channel& channel, Turnstile& turnstile)
      : bench_(bench), plan_(plan), channel_(channel), turnstile_(turnstile), unaware_(plan.unaware) {}

  void run_all();

 private:
  Result run(const Case& subject, std::uint64_t seed);
  Result soak(const Case& subject);
  Outcome interpret(const Case& subject, const std::vector<Step>& steps);
  std::optional<Measurement> measure(const Case& subject);
  void allocate_before_any_free(std::size_t from_case);
  [[nodiscard]] host_access::Opening opening_for(const Case& subject) const;
  [[nodiscard]] int ranks_sharing_gpu() const;

  Workbench bench_;
  const Plan& plan_;
  Channel& channel_;
  Turnstile& turnstile_;
  bool unaware_;
  std::uint32_t nonce_ = 0;
};

}  // namespace gpuaware
