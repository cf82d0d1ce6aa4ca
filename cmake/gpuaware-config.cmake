# Finding the package runs nothing.
get_filename_component(GPUAWARE_CHECK_EXECUTABLE "${CMAKE_CURRENT_LIST_DIR}/../../../bin/gpuaware-check" ABSOLUTE)
include("${CMAKE_CURRENT_LIST_DIR}/CheckGpuAwareMpi.cmake")
