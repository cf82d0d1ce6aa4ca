add_executable(floor floor.cpp)
target_link_libraries(floor PRIVATE ${CMAKE_DL_LIBS})
target_link_options(floor PRIVATE LINKER:--as-needed)
