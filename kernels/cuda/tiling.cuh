// How the work is cut up. Every tuning parameter is here.
#pragma once

#include <cuda_runtime.h>

#include <type_traits>

namespace alight {

// The outputs that one block computes, in order of loads per output: a sample takes four, and a weight one.
// Each is a TensorRT tactic, and `make gpu-check` times them all.
struct Tile {
    int pixels, channels;
};
constexpr Tile kTiles[] = {{64, 128}, {32, 128}, {64, 64}, {32, 64}};

// A block's warps share its tile as a grid.
constexpr int kWarpsAlongPixels = 2;
constexpr int kWarpsAlongChannels = 4;
constexpr int kWarpSize = 32;
constexpr int kThreads = kWarpsAlongPixels * kWarpsAlongChannels * kWarpSize;

constexpr int kBlocksPerSm = 2;  // caps registers, so that one block can multiply while another waits for memory
constexpr int kTapsPerPass = 9;  // a 3x3 kernel's sampling positions are all worked out at once
constexpr int kVectorBytes = sizeof(uint4);

// One element, or a vector of them as opaque words. Given an array of halves, the compiler would shuffle them between
// registers straight after the load, and so wait for it.
template <typename T, int Width>
using Packed = std::conditional_t<Width == 1, T, uint4>;

// The compile-time sizes of one variant of the kernel, which loads `Width` neighbouring channels at a time.
template <typename T, int Width, int Pixels, int Channels>
struct Tiling {
    using Element = T;
    using Load = Packed<T, Width>;
    static constexpr int width = Width, pixels = Pixels, channels = Channels;
    static constexpr int warp_pixels = Pixels / kWarpsAlongPixels;
    static constexpr int warp_channels = Channels / kWarpsAlongChannels;

    // A step multiplies `depth` terms of every sum. Eight vectors are a cache line; tensor cores take 16 terms or more.
    static constexpr int loads_per_row = Width > 1 ? 8 : 16;
    static constexpr int depth = loads_per_row * Width;
    static constexpr int rows_per_load = kThreads / loads_per_row;

    // One vector of padding starts neighbouring rows of shared memory in different banks.
    static constexpr int operand_stride = depth + kVectorBytes / sizeof(T);
    static constexpr int sum_stride = Channels + kVectorBytes / sizeof(float);
    using OperandRow = T[operand_stride];
    using SumRow = float[sum_stride];

    static_assert(warp_pixels % 16 == 0 && warp_channels % 16 == 0, "a warp's share must be whole 16x16 fragments");
    static_assert(Pixels % rows_per_load == 0 && Channels % rows_per_load == 0, "threads must share the loads evenly");
    static_assert(kThreads % Pixels == 0 && kThreads % Channels == 0, "threads must share the output evenly");
};

__host__ __device__ constexpr int ceil_div(int positive, int divisor) { return (positive - 1) / divisor + 1; }

}  // namespace alight
