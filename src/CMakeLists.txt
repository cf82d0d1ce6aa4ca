find_package(CLI11 2.1 REQUIRED)
find_package(fmt 7 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc>=2.1)
pkg_check_modules(elfutils REQUIRED IMPORTED_TARGET libelf libdw)

file(GLOB tables CONFIGURE_DEPENDS knowledge/tables/*.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${tables})
foreach(table IN LISTS tables)
  file(READ ${table} text)
  string(APPEND GPUAWARE_TABLES "R\"table(${text})table\",\n")
endforeach()
configure_file(knowledge/tables.hpp.in generated/knowledge_tables.hpp @ONLY)

# Everything but main, so that tests can link it. It loads neither MPI nor a GPU runtime.
file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER sources EXCLUDE REGEX "/model/[^/]*$")
add_library(gpuaware_launcher STATIC ${sources})
target_include_directories(gpuaware_launcher SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_compile_definitions(gpuaware_launcher PRIVATE
  GPUAWARE_VERSION="${PROJECT_VERSION}" GPUAWARE_PARTS="${GPUAWARE_PARTS}")
target_link_libraries(gpuaware_launcher
  PUBLIC gpuaware_catalogue fmt::fmt Threads::Threads
  PRIVATE CLI11::CLI11 PkgConfig::hwloc PkgConfig::elfutils)

# A conda environment has GNU's iconv.h in front of the C library's.
find_library(ICONV_LIBRARY iconv)
if(ICONV_LIBRARY)
  target_link_libraries(gpuaware_launcher PRIVATE ${ICONV_LIBRARY})
endif()

add_executable(gpuaware-check main.cpp)
target_link_libraries(gpuaware-check PRIVATE gpuaware_launcher)
set_target_properties(gpuaware-check PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# The tarball brings its own copies of the libraries, which must never reach a worker.
target_link_options(gpuaware-check PRIVATE LINKER:--disable-new-dtags)
set_property(TARGET gpuaware-check APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../${GPUAWARE_PARTS}/lib")
# Otherwise CMake pads the run path with an empty entry, which means the working directory.
set_target_properties(gpuaware-check PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS gpuaware-check DESTINATION bin)
