// Sees a fatal signal first, and then does whatever the program arranged. The program, and MPI, set and read
// their handlers as usual; those are kept here instead of in the kernel.
#include <dlfcn.h>

#include <csignal>
#include <cstring>

#include "preload/incident.hpp"
#include "preload/lifetime.hpp"
#include "worker/shared_library.hpp"

namespace gpuaware::preload {
namespace {

using Action = struct sigaction;

constexpr std::array watched = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTERM, SIGINT};
std::array<Action, NSIG> programs_actions;
bool installed = false;

int kernel_sigaction(int number, const Action* action, Action* previous) {
  static auto* next = static_cast<decltype(&sigaction)>(nullptr);
  if (next == nullptr) next = reinterpret_cast<decltype(&sigaction)>(dlsym(RTLD_NEXT, "sigaction"));
  return next(number, action, previous);
}

// These only print a backtrace. Any other handler may recover, as the collectors of Julia and Java do.
bool only_reports(const Action& action) {
  Dl_info place{};
  if (action.sa_handler == SIG_DFL) return true;
  return dladdr(reinterpret_cast<void*>(action.sa_handler), &place) != 0 &&
         any_of(std::array{"libucs.", "libopen-pal", "libgfortran", "libmpi", "libifcore", "libpsm",
                           "libinfinipath"},
                [&](const char* name) { return std::strstr(place.dli_fname, name) != nullptr; });
}

void describe(int number, const siginfo_t& info, const Action& action) {
  if (number == SIGTERM || number == SIGINT) {
    Text text;
    text.add("%s came after %d s in which no MPI call had completed",
             number == SIGTERM ? "SIGTERM" : "SIGINT", seconds_stalled());
    if (seconds_stalled() >= 2) report_ending(Incident::stall, text.letters.data());
    return;
  }
  // A handler that gives up raises the signal again, without its address.
  thread_local void* fault_address = nullptr;
  if (info.si_code > 0) fault_address = info.si_addr;
  const bool on_gpu =
      number == SIGSEGV && lives_on_device(allocation_at(reinterpret_cast<Word>(fault_address)).memory);
  if (history.calls == 0 && !on_gpu) return;
  if (!on_gpu && current_call == nullptr && !only_reports(action)) return;
  for (PendingRequest& request : history.requests) {
    if (request.active) check_still_allocated(request);
  }
  const char* name = number == SIGSEGV  ? "SIGSEGV"
                     : number == SIGBUS ? "SIGBUS"
                     : number == SIGFPE ? "SIGFPE"
                     : number == SIGILL ? "SIGILL"
                                        : "SIGABRT";
  report_ending(number == SIGABRT ? Incident::abort : Incident::fault, name, fault_address);
}

void on_signal(int number, siginfo_t* info, void* context);

int install(int number) {
  Action ours = programs_actions[static_cast<std::size_t>(number)];
  if (ours.sa_handler == SIG_IGN) return kernel_sigaction(number, &ours, nullptr);
  if (ours.sa_handler == SIG_DFL) ours.sa_flags |= SA_ONSTACK;
  ours.sa_flags = (ours.sa_flags | SA_SIGINFO) & ~static_cast<int>(SA_RESETHAND);
  ours.sa_sigaction = on_signal;
  return kernel_sigaction(number, &ours, nullptr);
}

void on_signal(int number, siginfo_t* info, void* context) {
  Action& stored = programs_actions[static_cast<std::size_t>(number)];
  const Action action = stored;
  describe(number, *info, action);
  if (action.sa_handler == SIG_DFL) {
    kernel_sigaction(number, &action, nullptr);
    // A fault happens again by itself, and leaves a truthful core.
    if (info->si_code <= 0 || number == SIGTERM || number == SIGINT) raise(number);
    return;
  }
  if ((action.sa_flags & static_cast<int>(SA_RESETHAND)) != 0) stored.sa_handler = SIG_DFL;
  if ((action.sa_flags & SA_SIGINFO) != 0) return action.sa_sigaction(number, info, context);
  action.sa_handler(number);
}

__attribute__((constructor)) void take_over() {
  // Room to report a stack overflow.
  static char handler_stack[256 * 1024];
  stack_t stack{};
  if (sigaltstack(nullptr, &stack) == 0 && (stack.ss_flags & SS_DISABLE) != 0) {
    stack = {handler_stack, 0, sizeof handler_stack};
    sigaltstack(&stack, nullptr);
  }
  for (const int number : watched) {
    kernel_sigaction(number, nullptr, &programs_actions[static_cast<std::size_t>(number)]);
    install(number);
  }
  installed = true;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" GPUAWARE_HOOK int sigaction(int number, const Action* action, Action* previous) noexcept {
  if (!installed || !has(watched, number)) return kernel_sigaction(number, action, previous);
  Action& stored = programs_actions[static_cast<std::size_t>(number)];
  const Action before = stored;
  if (action != nullptr) stored = *action;
  if (previous != nullptr) *previous = before;
  return action != nullptr ? install(number) : 0;
}

extern "C" GPUAWARE_HOOK sighandler_t signal(int number, sighandler_t handler) noexcept {
  Action action{};
  Action previous{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  return sigaction(number, &action, &previous) == 0 ? previous.sa_handler : SIG_ERR;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace gpuaware::preload
