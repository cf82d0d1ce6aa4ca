// Turns addresses in another process into functions, files and lines.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <string>

struct Dwfl;

namespace gpuaware {

struct SourcePlace {
  // The file name of the program or library.
  std::string module;
  std::string function;
  // "solver.c:42", where there is debug information.
  std::string line;

  // As much of "solver.c:42 in exchange" as is known.
  [[nodiscard]] std::string text() const;
};

class Symbols {
 public:
  explicit Symbols(pid_t process);
  // Of the call that would return to this address.
  [[nodiscard]] SourcePlace before(std::uint64_t address) const;

 private:
  std::unique_ptr<Dwfl, void (*)(Dwfl*)> modules_;
};

}  // namespace gpuaware
