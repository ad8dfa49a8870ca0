// One warp's share of a tile, in FP32 registers: sums[pixel][channel] += samples[pixel] . weights[channel].
// Both operands and the stored result are rows of shared memory.
#pragma once

#include <cuda_fp16.h>
#include <mma.h>

#include "tiling.cuh"

namespace alight {

namespace wmma = nvcuda::wmma;

template <typename Sizes, typename Element = typename Sizes::Element>
class WarpSums;

// FP16 multiplies on tensor cores.
template <typename Sizes>
class WarpSums<Sizes, __half> {
public:
    __device__ WarpSums() {
#pragma unroll
        for (int i = 0; i < kRows * kColumns; ++i) wmma::fill_fragment(sums_[i / kColumns][i % kColumns], 0.0f);
    }

    __device__ void add(const typename Sizes::OperandRow* samples, const typename Sizes::OperandRow* weights) {
#pragma unroll
        for (int k = 0; k < Sizes::depth; k += kSide) {
            wmma::fragment<wmma::matrix_a, kSide, kSide, kSide, __half, wmma::row_major> sample[kRows];
#pragma unroll
            for (int i = 0; i < kRows; ++i)
                wmma::load_matrix_sync(sample[i], &samples[i * kSide][k], Sizes::operand_stride);
#pragma unroll
            for (int j = 0; j < kColumns; ++j) {
                wmma::fragment<wmma::matrix_b, kSide, kSide, kSide, __half, wmma::col_major> weight;
                wmma::load_matrix_sync(weight, &weights[j * kSide][k], Sizes::operand_stride);
#pragma unroll
                for (int i = 0; i < kRows; ++i) wmma::mma_sync(sums_[i][j], sample[i], weight, sums_[i][j]);
            }
        }
    }

    __device__ void store(typename Sizes::SumRow* rows, int first_channel) const {
#pragma unroll
        for (int i = 0; i < kRows; ++i)
#pragma unroll
            for (int j = 0; j < kColumns; ++j)
                wmma::store_matrix_sync(&rows[i * kSide][first_channel + j * kSide], sums_[i][j], Sizes::sum_stride,
                                        wmma::mem_row_major);
    }

private:
    static constexpr int kSide = 16;
    static constexpr int kRows = Sizes::warp_pixels / kSide, kColumns = Sizes::warp_channels / kSide;

    wmma::fragment<wmma::accumulator, kSide, kSide, kSide, float> sums_[kRows][kColumns];
};

// FP32 multiplies on ordinary cores, because tensor cores would round its operands to TF32.
template <typename Sizes>
class WarpSums<Sizes, float> {
public:
    __device__ void add(const typename Sizes::OperandRow* samples, const typename Sizes::OperandRow* weights) {
#pragma unroll 1  // unrolled, its loads crowd out the registers that hold the next step
        for (int k = 0; k < Sizes::depth; k += kTerms) {
            Terms sample[kRows];
#pragma unroll
            for (int i = 0; i < kRows; ++i) sample[i] = *reinterpret_cast<const Terms*>(&samples[pixel(i)][k]);
#pragma unroll
            for (int j = 0; j < kColumns; ++j) {
                const Terms weight = *reinterpret_cast<const Terms*>(&weights[channel(j)][k]);
#pragma unroll
                for (int i = 0; i < kRows; ++i)
#pragma unroll
                    for (int term = 0; term < kTerms; ++term)
                        sums_[i][j] += sample[i].values[term] * weight.values[term];
            }
        }
    }

    __device__ void store(typename Sizes::SumRow* rows, int first_channel) const {
#pragma unroll
        for (int i = 0; i < kRows; ++i)
#pragma unroll
            for (int j = 0; j < kColumns; ++j) rows[pixel(i)][first_channel + channel(j)] = sums_[i][j];
    }

private:
    static constexpr int kTerms = kVectorBytes / sizeof(float);
    struct alignas(kVectorBytes) Terms {
        float values[kTerms];
    };

    // Lanes interleave, so that they read neighbouring rows, which lie in different banks.
    static constexpr int kLanesAlongPixels = 8, kLanesAlongChannels = kWarpSize / kLanesAlongPixels;
    static constexpr int kRows = Sizes::warp_pixels / kLanesAlongPixels;
    static constexpr int kColumns = Sizes::warp_channels / kLanesAlongChannels;
    __device__ static int lane() { return threadIdx.x % kWarpSize; }
    __device__ static int pixel(int i) { return i * kLanesAlongPixels + lane() % kLanesAlongPixels; }
    __device__ static int channel(int j) { return j * kLanesAlongChannels + lane() / kLanesAlongPixels; }

    float sums_[kRows][kColumns] = {};
};

}  // namespace alight
