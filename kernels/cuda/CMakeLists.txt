# JetPack leaves nvcc off the PATH.
if(NOT DEFINED ENV{CUDACXX})
  find_program(CMAKE_CUDA_COMPILER nvcc PATHS /usr/local/cuda/bin REQUIRED)
endif()

if(DEFINED CMAKE_CUDA_ARCHITECTURES OR DEFINED ENV{CUDAARCHS})
  enable_language(CUDA)
else()
  set(CMAKE_CUDA_ARCHITECTURES 87)  # Orin, with PTX for any later GPU
  enable_language(CUDA)
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
    list(APPEND CMAKE_CUDA_ARCHITECTURES 110-real)  # Thor
  endif()
endif()

find_package(CUDAToolkit REQUIRED)

add_library(alight_cuda STATIC deform_conv_cuda.cu)
set_target_properties(alight_cuda PROPERTIES CUDA_STANDARD 17 CUDA_VISIBILITY_PRESET hidden CUDA_RUNTIME_LIBRARY None)
target_link_libraries(alight_cuda PUBLIC CUDA::cudart_static)
