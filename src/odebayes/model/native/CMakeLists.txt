# One model's library: the equations that AMICI wrote, and the solver beside them.
cmake_minimum_required(VERSION 3.22...3.31)
project(model C CXX)

set(CMAKE_BUILD_TYPE Release)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(AMICI_PYTHON_BUILD_EXT_ONLY ON)
find_package(Amici REQUIRED)

file(GLOB sources *.cpp)
list(FILTER sources EXCLUDE REGEX "/(main|wrapfunctions)\\.cpp$")
add_library(model MODULE ${sources})
# Most of a build would be spent parsing the same headers for each file.
set_target_properties(
  model PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 PREFIX "" SUFFIX ".so")
target_compile_options(model PRIVATE -fopenmp-simd -fno-math-errno $ENV{AMICI_CXXFLAGS})
target_link_libraries(model PRIVATE Upstream::amici $ENV{AMICI_LDFLAGS})
# Calls within SUNDIALS become direct, and never reach another library's copy.
target_link_options(model PRIVATE "$<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>")
