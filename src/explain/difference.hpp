// What changed between two reports.
#pragma once

#include "gpuaware/report.hpp"

namespace gpuaware {

struct Difference {
  std::string text;
  bool worse = false;
};

// Results first, then what may explain them. A loss of bandwidth within the tolerance is no change.
Difference compare_reports(const Report& before, const Report& after, double tolerance_percent);

}  // namespace gpuaware
