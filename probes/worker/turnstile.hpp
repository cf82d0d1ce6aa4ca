// Lets trials run side by side and still be timed one at a time: each holds a shared lock until it is to be
// timed.
#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <string>

namespace gpuaware {

// Without a file, it does nothing.
class Turnstile {
 public:
  explicit Turnstile(const std::string& path) : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    take(LOCK_SH);
  }

  void wait_until_alone() const {
    leave();
    take(LOCK_EX);
  }
  void leave() const { flock(file_, LOCK_UN); }

 private:
  // A trial that hangs must not hold up the others for long.
  void take(int lock) const {
    for (int waited_ms = 0; file_ >= 0 && flock(file_, lock | LOCK_NB) != 0 && waited_ms < 2000; ++waited_ms)
      usleep(1000);
  }

  int file_;
};

}  // namespace gpuaware
