// Stands in for CUDA's runtime, so that a C++ compiler builds the real kernels and the CPU runs them.
//
// Blocks run one after another, and a block's threads are fibres, each running alone from one barrier to the next. So
// a thread is as far ahead of its neighbours as it can be, and a missing barrier gives wrong answers.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>

#include "cuda_runtime_api.h"

#define __host__
#define __device__
#define __global__
#define __shared__
#define __launch_bounds__(...)

using std::min;

struct dim3 {
    unsigned x;
    dim3(unsigned x = 1) : x(x) {}
};

struct alignas(16) uint4 {
    unsigned x, y, z, w;
};

extern dim3 threadIdx, blockIdx, blockDim;

template <typename T>
T __ldg(const T* address) {
    return *address;
}

// The barrier on the line that ALIGHT_EMULATION_SKIP_BARRIER names does nothing, as if it had been removed.
void __syncthreads(int line = __builtin_LINE());

enum cudaError_t { cudaSuccess, cudaErrorInvalidConfiguration };
enum cudaDeviceAttr { cudaDevAttrMultiProcessorCount };

struct cudaLaunchConfig_t {
    dim3 gridDim, blockDim;
    size_t dynamicSmemBytes;
    cudaStream_t stream;
};

namespace emulation {

cudaError_t launch(const cudaLaunchConfig_t& config, const std::function<void()>& thread);

// Ends the process, as a fault ends a kernel.
void require(bool condition, const char* rule);

// Notes an operation that a whole warp must make alike. The next barrier compares the lanes' notes.
void note_warp_operation(uintptr_t operand);

}  // namespace emulation

template <typename... Parameters, typename... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               Arguments... arguments) {
    return emulation::launch(*config, [&] { kernel(arguments...); });
}

inline const char* cudaGetErrorString(cudaError_t) { return "invalid configuration argument"; }

inline cudaError_t cudaGetDevice(int* device) {
    *device = 0;
    return cudaSuccess;
}

inline cudaError_t cudaDeviceGetAttribute(int* multiprocessors, cudaDeviceAttr, int) {
    *multiprocessors = 8;  // as on an Orin Nano
    return cudaSuccess;
}
