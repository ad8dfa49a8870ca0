// The first half of the baseline, divided up as in NVIDIA's plugin and torchvision: a thread for each channel of each
// output pixel samples every tap into a buffer, which cuBLAS then multiplies by the weights.
#include <cuda_fp16.h>

#include "../../kernels/cuda/deform_conv_cuda.h"
#include "../../kernels/cuda/sampling.cuh"

namespace alight {
namespace {

template <typename T>
__global__ void im2col(const AlightDeformCudaCall call, int out_width, int out_pixels) {
    const AlightDeformShape& shape = call.shape;
    const int index = blockIdx.x * kThreads + threadIdx.x;
    const int pixel = index % out_pixels, plane = index / out_pixels;
    if (plane >= shape.batch * shape.in_channels) return;

    const int taps = shape.kernel_height * shape.kernel_width;
    const int first_position = plane / (shape.in_channels / shape.offset_groups) * taps * out_pixels;
    const T* __restrict__ input = static_cast<const T*>(call.input) + plane * shape.in_height * shape.in_width;
    const T* __restrict__ offset = static_cast<const T*>(call.offset) + 2 * first_position + pixel;
    const T* __restrict__ mask = call.mask ? static_cast<const T*>(call.mask) + first_position + pixel : nullptr;
    T* __restrict__ columns = static_cast<T*>(call.output) + plane * taps * out_pixels + pixel;
    const int top = pixel / out_width * shape.stride_height - shape.pad_top;
    const int left = pixel % out_width * shape.stride_width - shape.pad_left;

    for (int i = 0, at = 0; i < shape.kernel_height; ++i)
        for (int j = 0; j < shape.kernel_width; ++j, at += out_pixels) {
            const float y = top + i * shape.dilation_height + float(offset[2 * at]);
            const float x = left + j * shape.dilation_width + float(offset[2 * at + out_pixels]);
            Sample<T, 1> sample;
            sample.fetch(input, footprint_at(y, x, mask ? float(mask[at]) : 1, shape.in_height, shape.in_width, 1));
            columns[at] = sample.blend();
        }
}

}  // namespace
}  // namespace alight

// The call's tensors are NCHW, of one type and below 2^31 elements. Its output is (batch, channels, taps, pixels).
extern "C" ALIGHT_API const char* im2col_launch(const AlightDeformCudaCall* call, cudaStream_t stream) {
    using namespace alight;
    const int out_width = alight_deform_out_width(&call->shape);
    const int out_pixels = alight_deform_out_height(&call->shape) * out_width;
    cudaLaunchConfig_t config{};
    config.gridDim = dim3(ceil_div(call->shape.batch * call->shape.in_channels * out_pixels, kThreads));
    config.blockDim = dim3(kThreads);
    config.stream = stream;
    const auto kernel = call->type == ALIGHT_FP16 ? im2col<__half> : im2col<float>;
    const cudaError_t status = cudaLaunchKernelEx(&config, kernel, *call, out_width, out_pixels);
    return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}
