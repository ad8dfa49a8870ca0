// Stands in for CUDA's warp matrix operations, and holds callers to their rules. Lane 0 does the whole warp's work.
#pragma once

#include "cuda_runtime.h"

namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major };

constexpr int kSide = 16;

template <typename Use, int M, int N, int K, typename T, typename Layout = void>
struct fragment {
    static_assert(M == kSide && N == kSide && K == kSide);
    float values[kSide][kSide];
};

using Sums = fragment<accumulator, kSide, kSide, kSide, float>;

template <typename Visit>
void for_each_element(Visit visit) {
    if (threadIdx.x % 32 != 0) return;
    for (int row = 0; row < kSide; ++row)
        for (int column = 0; column < kSide; ++column) visit(row, column);
}

template <typename T>
void check_access(const T* matrix, unsigned stride) {
    emulation::require(reinterpret_cast<uintptr_t>(matrix) % 32 == 0, "a fragment's address is a multiple of 32 bytes");
    emulation::require(stride * sizeof(T) % 16 == 0, "a fragment's stride is a multiple of 16 bytes");
    emulation::note_warp_operation(reinterpret_cast<uintptr_t>(matrix) + stride);
}

inline void fill_fragment(Sums& sums, float value) {
    for_each_element([&](int row, int column) { sums.values[row][column] = value; });
}

template <typename Use, typename T, typename Layout>
void load_matrix_sync(fragment<Use, kSide, kSide, kSide, T, Layout>& loaded, const T* matrix, unsigned stride) {
    check_access(matrix, stride);
    for_each_element([&](int row, int column) {
        loaded.values[row][column] =
            std::is_same_v<Layout, row_major> ? matrix[row * stride + column] : matrix[column * stride + row];
    });
}

inline void store_matrix_sync(float* matrix, const Sums& sums, unsigned stride, layout_t) {
    check_access(matrix, stride);
    for_each_element([&](int row, int column) { matrix[row * stride + column] = sums.values[row][column]; });
}

template <typename A, typename B>
void mma_sync(Sums& result, const A& a, const B& b, const Sums& addend) {
    emulation::note_warp_operation(1);
    for_each_element([&](int row, int column) {
        float sum = addend.values[row][column];
        for (int k = 0; k < kSide; ++k) sum += a.values[row][k] * b.values[k][column];
        result.values[row][column] = sum;
    });
}

}  // namespace nvcuda::wmma
