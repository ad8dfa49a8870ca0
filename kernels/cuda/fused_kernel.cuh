// Deformable convolution as one matrix product whose left operand is sampled on the way into shared memory.
//
// A block computes a tile of output pixels by output channels, within one image and one group. Its sums run over
// (tap, input channel) in passes. A pass covers up to kTapsPerPass taps of one offset group: it works out their
// footprints once, then takes its terms a step at a time, fetching each step while it multiplies the one before.
#pragma once

#include "deform_conv_cuda.h"
#include "sampling.cuh"
#include "tiling.cuh"
#include "warp_sums.cuh"

namespace alight {

// Distances in elements, for a tensor seen as (item, channel, pixel). For weights that is (filter, channel, tap).
struct Strides {
    int item, channel, pixel;
};

// A checked call, and what follows from it.
struct Problem : AlightDeformCudaCall {
    int out_width, out_pixels, taps;
    int inputs_per_group, outputs_per_group, inputs_per_offset_group;
    Strides input_strides, weight_strides, output_strides;
};

struct Range {
    int first, count;
};

struct Pass {
    int offset_group;
    Range channels, taps;
};

template <typename Sizes>
union SharedMemory {
    struct {
        typename Sizes::OperandRow samples[Sizes::pixels], weights[Sizes::channels];
        Footprint footprints[kTapsPerPass][Sizes::pixels];
    } operands;
    struct {
        typename Sizes::SumRow sums[Sizes::pixels];
        float bias[Sizes::channels];
    } result;
};

// One thread's view of the block that it belongs to.
template <typename Sizes>
class Block {
public:
    __device__ Block(const Problem& problem, SharedMemory<Sizes>& shared) : problem_(problem), shared_(shared) {
        // Blocks that sample the same pixels are neighbours, so that they meet in the cache.
        int index = blockIdx.x;
        outputs_ = take_tile(index, problem.outputs_per_group, Sizes::channels);
        group_ = take(index, problem.shape.groups);
        pixels_ = take_tile(index, problem.out_pixels, Sizes::pixels);
        image_ = index;
        outputs_.first += group_ * problem.outputs_per_group;
    }

    __device__ void run() {
        const int per_offset_group = problem_.inputs_per_offset_group;
        const int end = (group_ + 1) * problem_.inputs_per_group;
        for (int channel = group_ * problem_.inputs_per_group; channel < end;) {
            const Range channels{channel, min(end - channel, per_offset_group - channel % per_offset_group)};
            for (int tap = 0; tap < problem_.taps; tap += kTapsPerPass)
                accumulate({channel / per_offset_group, channels, {tap, min(problem_.taps - tap, kTapsPerPass)}});
            channel += channels.count;
        }
        write_output();
    }

private:
    using T = typename Sizes::Element;
    using Load = typename Sizes::Load;
    static constexpr int kSampleLoads = Sizes::pixels / Sizes::rows_per_load;
    static constexpr int kWeightLoads = Sizes::channels / Sizes::rows_per_load;

    // This thread's part of a step, on its way from global to shared memory.
    struct Step {
        Sample<T, Sizes::width> samples[kSampleLoads];
        Load weights[kWeightLoads];
    };

    // Removes the lowest digit of a mixed-radix index, and returns it.
    __device__ static int take(int& index, int radix) {
        const int digit = index % radix;
        index /= radix;
        return digit;
    }

    __device__ static Range take_tile(int& index, int total, int size) {
        const int first = take(index, ceil_div(total, size)) * size;
        return {first, min(total - first, size)};
    }

    __device__ static int warp_pixel() { return threadIdx.x / kWarpSize % kWarpsAlongPixels * Sizes::warp_pixels; }
    __device__ static int warp_channel() { return threadIdx.x / kWarpSize / kWarpsAlongPixels * Sizes::warp_channels; }
    __device__ static int load_row(int i) { return i * Sizes::rows_per_load + threadIdx.x / Sizes::loads_per_row; }
    __device__ static int load_column() { return threadIdx.x % Sizes::loads_per_row * Sizes::width; }

    __device__ void accumulate(const Pass& pass) {
        for (int i = threadIdx.x; i < pass.taps.count * Sizes::pixels; i += kThreads) {
            const int tap = i / Sizes::pixels, pixel = i % Sizes::pixels;
            shared_.operands.footprints[tap][pixel] =
                pixel < pixels_.count ? locate(pass.offset_group, pass.taps.first + tap, pixels_.first + pixel)
                                      : empty_footprint();
        }
        __syncthreads();

        const int steps = ceil_div(pass.taps.count * pass.channels.count, Sizes::depth);
        Step step = fetch(pass, 0);
        for (int next = 1; next <= steps; ++next) {
            stage(step);
            __syncthreads();
            if (next < steps) step = fetch(pass, next);
            sums_.add(shared_.operands.samples + warp_pixel(), shared_.operands.weights + warp_channel());
            __syncthreads();
        }
    }

    __device__ Footprint locate(int offset_group, int tap, int pixel) const {
        const AlightDeformShape& shape = problem_.shape;
        const int64_t plane = (image_ * shape.offset_groups + offset_group) * problem_.taps + tap;
        const int64_t dy = 2 * plane * problem_.out_pixels + pixel, dx = dy + problem_.out_pixels;
        const float mask = problem_.mask ? read<T>(problem_.mask, plane * problem_.out_pixels + pixel) : 1;
        const int row = pixel / problem_.out_width * shape.stride_height - shape.pad_top +
                        tap / shape.kernel_width * shape.dilation_height;
        const int column = pixel % problem_.out_width * shape.stride_width - shape.pad_left +
                           tap % shape.kernel_width * shape.dilation_width;
        return footprint_at(row + read_offset(dy), column + read_offset(dx), mask, shape.in_height, shape.in_width,
                            problem_.input_strides.pixel);
    }

    // A pass's terms are numbered straight through its taps, so a step is full however few the channels are.
    __device__ Step fetch(const Pass& pass, int step_index) const {
        const int term = step_index * Sizes::depth + load_column();
        const int tap = term / pass.channels.count, channel = pass.channels.first + term % pass.channels.count;
        Step step{};
        if (tap >= pass.taps.count) return step;

        const Strides &in = problem_.input_strides, &filter = problem_.weight_strides;
        const T* input = static_cast<const T*>(problem_.input) + image_ * in.item + channel * in.channel;
#pragma unroll
        for (int i = 0; i < kSampleLoads; ++i)
            step.samples[i].fetch(input, shared_.operands.footprints[tap][load_row(i)]);

        const T* weight = static_cast<const T*>(problem_.weight) +
                          ((channel - group_ * problem_.inputs_per_group) * filter.channel +
                           (pass.taps.first + tap) * filter.pixel);
#pragma unroll
        for (int i = 0; i < kWeightLoads; ++i)
            if (load_row(i) < outputs_.count)
                step.weights[i] = *reinterpret_cast<const Load*>(weight + (outputs_.first + load_row(i)) * filter.item);
        return step;
    }

    __device__ void stage(const Step& step) {
#pragma unroll
        for (int i = 0; i < kSampleLoads; ++i)
            *reinterpret_cast<Load*>(&shared_.operands.samples[load_row(i)][load_column()]) = step.samples[i].blend();
#pragma unroll
        for (int i = 0; i < kWeightLoads; ++i)
            *reinterpret_cast<Load*>(&shared_.operands.weights[load_row(i)][load_column()]) = step.weights[i];
    }

    // The sums pass through shared memory, so that neighbouring threads write neighbouring elements in either layout.
    __device__ void write_output() {
        if (const int channel = threadIdx.x; channel < outputs_.count)
            shared_.result.bias[channel] = problem_.bias ? read<T>(problem_.bias, outputs_.first + channel) : 0;
        sums_.store(shared_.result.sums + warp_pixel(), warp_channel());
        __syncthreads();

        if (problem_.output_layout == ALIGHT_NHWC) {
            const int first = threadIdx.x / Sizes::channels, channel = threadIdx.x % Sizes::channels;
            for (int pixel = first; pixel < pixels_.count; pixel += kThreads / Sizes::channels) write(pixel, channel);
        } else {
            const int first = threadIdx.x / Sizes::pixels, pixel = threadIdx.x % Sizes::pixels;
            for (int channel = first; channel < outputs_.count; channel += kThreads / Sizes::pixels)
                write(pixel, channel);
        }
    }

    __device__ void write(int pixel, int channel) const {
        if (pixel >= pixels_.count || channel >= outputs_.count) return;
        const Strides& out = problem_.output_strides;
        T* image = static_cast<T*>(problem_.output) + image_ * out.item;
        image[(pixels_.first + pixel) * out.pixel + (outputs_.first + channel) * out.channel] =
            T(shared_.result.sums[pixel][channel] + shared_.result.bias[channel]);
    }

    template <typename Stored>
    __device__ static float read(const void* tensor, int64_t index) {
        return float(__ldg(static_cast<const Stored*>(tensor) + index));
    }

    __device__ float read_offset(int64_t index) const {
        const void* offset = problem_.offset;
        return problem_.offset_type == ALIGHT_FP32 ? read<float>(offset, index) : read<T>(offset, index);
    }

    const Problem& problem_;
    SharedMemory<Sizes>& shared_;
    int64_t image_;
    int group_;
    Range pixels_, outputs_;
    WarpSums<Sizes> sums_;
};

template <typename Sizes>
__global__ void __launch_bounds__(kThreads, kBlocksPerSm) fused_deform_conv(const Problem problem) {
    alignas(128) extern __shared__ unsigned char shared_memory[];
    Block<Sizes>(problem, *reinterpret_cast<SharedMemory<Sizes>*>(shared_memory)).run();
}

}  // namespace alight
