# On its own, this folder is also what `alight flash` builds on a board.
cmake_minimum_required(VERSION 3.18)
project(alight_kernels LANGUAGES CXX)

option(ALIGHT_CUDA "Build the CUDA kernel" OFF)
set(TENSORRT_INCLUDE_DIR "" CACHE PATH "The folder that holds NvInfer.h; builds the TensorRT plugin")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_subdirectory(cpu)
if(ALIGHT_CUDA OR TENSORRT_INCLUDE_DIR)
  add_subdirectory(cuda)
endif()
if(TENSORRT_INCLUDE_DIR)
  add_subdirectory(tensorrt)
endif()
