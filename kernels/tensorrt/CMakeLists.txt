if(NOT EXISTS "${TENSORRT_INCLUDE_DIR}/NvInferRuntime.h")
  message(FATAL_ERROR "TENSORRT_INCLUDE_DIR (${TENSORRT_INCLUDE_DIR}) does not hold NvInferRuntime.h")
endif()

# The plugin calls TensorRT only through the objects that it is handed, so it links no TensorRT library.
add_library(alight_trt SHARED node.cpp plugin.cpp)
target_include_directories(alight_trt SYSTEM PRIVATE "${TENSORRT_INCLUDE_DIR}")
target_compile_options(alight_trt PRIVATE -Wall -Wextra)
target_link_libraries(alight_trt PRIVATE alight_cuda)
target_link_options(alight_trt PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL)
set_target_properties(alight_trt PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}")
