# What the launcher and the worker share.
add_library(gpuaware_model STATIC lines.cpp text.cpp wire.cpp)
target_include_directories(gpuaware_model PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(gpuaware_model PUBLIC nlohmann_json::nlohmann_json)
