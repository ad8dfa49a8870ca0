// The host's side: checks a call, picks a variant of the kernel and queues it.
#include "deform_conv_cuda.h"

#include <iterator>

#include "fused_kernel.cuh"

namespace alight {
namespace {

constexpr int kTileCount = std::size(kTiles);

const char* describe(cudaError_t status) { return status == cudaSuccess ? nullptr : cudaGetErrorString(status); }

const char* check(const AlightDeformCudaCall& call) {
    if (const char* error = alight_deform_check(&call.shape)) return error;
    if (call.type != ALIGHT_FP32 && call.type != ALIGHT_FP16) return "the type must be FP32 or FP16";
    if (call.offset_type != ALIGHT_FP32 && call.offset_type != call.type)
        return "the offsets must be FP32 or of the input's type";
    for (int layout : {call.input_layout, call.weight_layout, call.output_layout})
        if (layout != ALIGHT_NCHW && layout != ALIGHT_NHWC) return "layouts must be NCHW or NHWC";
    if (call.tile < 0 || call.tile > kTileCount) return "there is no such tile";
    if (call.shape.batch > 0 && !(call.input && call.weight && call.offset && call.output))
        return "input, weight, offset and output must not be null";
    return nullptr;
}

Strides strides_of(int layout, int channels, int pixels) {
    return layout == ALIGHT_NHWC ? Strides{channels * pixels, 1, channels} : Strides{channels * pixels, pixels, 1};
}

Problem problem_of(const AlightDeformCudaCall& call) {
    const AlightDeformShape& shape = call.shape;
    Problem problem{};
    static_cast<AlightDeformCudaCall&>(problem) = call;
    problem.out_width = alight_deform_out_width(&shape);
    problem.out_pixels = alight_deform_out_height(&shape) * problem.out_width;
    problem.taps = shape.kernel_height * shape.kernel_width;
    problem.inputs_per_group = shape.in_channels / shape.groups;
    problem.outputs_per_group = shape.out_channels / shape.groups;
    problem.inputs_per_offset_group = shape.in_channels / shape.offset_groups;
    problem.input_strides = strides_of(call.input_layout, shape.in_channels, shape.in_height * shape.in_width);
    problem.weight_strides = strides_of(call.weight_layout, problem.inputs_per_group, problem.taps);
    problem.output_strides = strides_of(call.output_layout, shape.out_channels, problem.out_pixels);
    return problem;
}

int64_t block_count(const Problem& problem, Tile tile) {
    return int64_t{problem.shape.batch} * ceil_div(problem.out_pixels, tile.pixels) * problem.shape.groups *
           ceil_div(problem.outputs_per_group, tile.channels);
}

// Takes the first tile whose channels are more than half used and that leaves no multiprocessor idle, or else the last.
const char* choose_tile(Problem& problem) {
    int device, multiprocessors;
    if (const char* error = describe(cudaGetDevice(&device))) return error;
    if (const char* error = describe(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device)))
        return error;
    for (problem.tile = 1; problem.tile < kTileCount; ++problem.tile) {
        const Tile tile = kTiles[problem.tile - 1];
        if (problem.outputs_per_group > tile.channels / 2 && block_count(problem, tile) >= multiprocessors) break;
    }
    return nullptr;
}

template <typename T, int Width, int Index = 0>
const char* launch_tile(const Problem& problem, cudaStream_t stream) {
    if constexpr (Index + 1 < kTileCount)
        if (problem.tile != Index + 1) return launch_tile<T, Width, Index + 1>(problem, stream);

    constexpr Tile tile = kTiles[Index];
    using Sizes = Tiling<T, Width, tile.pixels, tile.channels>;
    static_assert(sizeof(SharedMemory<Sizes>) <= 48 * 1024, "CUDA gives a block no more shared memory unless asked");
    const int64_t blocks = block_count(problem, tile);
    if (blocks > INT32_MAX) return "the batch is too large for one launch";

    cudaLaunchConfig_t config{};
    config.gridDim = dim3(blocks);
    config.blockDim = dim3(kThreads);
    config.dynamicSmemBytes = sizeof(SharedMemory<Sizes>);
    config.stream = stream;
    return describe(cudaLaunchKernelEx(&config, fused_deform_conv<Sizes>, problem));
}

// A vector must be contiguous, aligned, and within one group and one offset group.
bool can_load_vectors(const Problem& problem, int width) {
    const auto aligned = [](const void* pointer) { return reinterpret_cast<uintptr_t>(pointer) % kVectorBytes == 0; };
    return problem.input_strides.channel == 1 && problem.weight_strides.channel == 1 && aligned(problem.input) &&
           aligned(problem.weight) && problem.inputs_per_group % width == 0 &&
           problem.inputs_per_offset_group % width == 0;
}

template <typename T>
const char* launch(const Problem& problem, cudaStream_t stream) {
    constexpr int width = kVectorBytes / sizeof(T);
    if (can_load_vectors(problem, width)) return launch_tile<T, width>(problem, stream);
    return launch_tile<T, 1>(problem, stream);
}

}  // namespace
}  // namespace alight

int32_t alight_deform_cuda_tile_count(void) { return alight::kTileCount; }

const char* alight_deform_cuda_launch(const AlightDeformCudaCall* call, void* stream) {
    using namespace alight;
    if (const char* error = check(*call)) return error;
    if (call->shape.batch == 0) return nullptr;

    Problem problem = problem_of(*call);
    if (problem.tile == 0)
        if (const char* error = choose_tile(problem)) return error;
    return (call->type == ALIGHT_FP16 ? launch<__half> : launch<float>)(problem, static_cast<cudaStream_t>(stream));
}
