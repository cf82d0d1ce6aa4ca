# Libraries that stand around a real MPI. They take its handles as plain words, so they need no mpi.h.
add_library(faults SHARED faults.cpp)
target_link_libraries(faults PRIVATE gpuaware_model ${CMAKE_DL_LIBS})
target_link_options(faults PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL)

# The tests link this to an MPICH.
add_library(cray_mpich STATIC cray_mpich.cpp)

set_target_properties(faults cray_mpich PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/doubles ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/doubles)
