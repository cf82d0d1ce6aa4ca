// Stand-alone C programs that show a failure without this tool, to send to a vendor.
#pragma once

#include "gpuaware/report.hpp"

namespace gpuaware {

void prepare_reproducer_directory(const std::string& directory);

// One for each finding that has a failing case, which it then names.
void write_reproducers(Report& report, const Evidence& evidence, const std::string& directory);

}  // namespace gpuaware
