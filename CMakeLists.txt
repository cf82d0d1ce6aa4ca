cmake_minimum_required(VERSION 3.20)
project(gpuaware-check VERSION 0.1.0 LANGUAGES C CXX)

include(CTest)
include(GNUInstallDirs)

option(GPUAWARE_WERROR "Treat compiler warnings as errors" OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wpedantic -Wno-missing-field-initializers $<$<BOOL:${GPUAWARE_WERROR}>:-Werror>)

find_package(Threads REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)

# The build tree is laid out like an installation, so the program finds its parts the same way in both.
set(GPUAWARE_PARTS libexec/gpuaware-check)

add_subdirectory(src/model)
add_subdirectory(probes)
add_subdirectory(src)
add_subdirectory(tests/sim)
add_subdirectory(benchmarks)
