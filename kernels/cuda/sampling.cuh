// Bilinear sampling of an image that is zero outside its borders, with positions and blending in FP32.
#pragma once

#include <cstring>

#include "tiling.cuh"

namespace alight {

constexpr int kCorners = 4;
constexpr int kOutside = -1;

// The four pixels around a sampling position, which every channel of an offset group shares.
struct alignas(kVectorBytes) Footprint {
    int index[kCorners];    // of the pixel within one channel, in elements, or kOutside
    float share[kCorners];  // the bilinear weight times the mask
};

__device__ inline Footprint empty_footprint() { return {{kOutside, kOutside, kOutside, kOutside}, {}}; }

__device__ inline Footprint footprint_at(float y, float x, float mask, int height, int width, int pixel_stride) {
    Footprint footprint = empty_footprint();
    const bool touches_image = y > -1 && y < height && x > -1 && x < width;  // false for NaN
    if (!touches_image) return footprint;

    const float top = floorf(y), left = floorf(x);
    const float down = y - top, across = x - left;
#pragma unroll
    for (int corner = 0; corner < kCorners; ++corner) {
        const int below = corner / 2, right = corner % 2;
        const int row = int(top) + below, column = int(left) + right;
        if (row >= 0 && row < height && column >= 0 && column < width)
            footprint.index[corner] = (row * width + column) * pixel_stride;
        footprint.share[corner] = (below ? down : 1 - down) * (right ? across : 1 - across) * mask;
    }
    return footprint;
}

// A sample of `Width` channels in two halves, so that other work can hide the wait for memory between them.
template <typename T, int Width>
class Sample {
public:
    using Load = Packed<T, Width>;

    __device__ void fetch(const T* channel, const Footprint& footprint) {
#pragma unroll
        for (int corner = 0; corner < kCorners; ++corner) {
            const int index = footprint.index[corner];
            corners_[corner] = index == kOutside ? Load{} : *reinterpret_cast<const Load*>(channel + index);
            shares_[corner] = footprint.share[corner];
        }
    }

    __device__ Load blend() const {
        T corners[kCorners][Width], blended[Width];
        memcpy(static_cast<void*>(corners), corners_, sizeof corners);
#pragma unroll
        for (int i = 0; i < Width; ++i) {
            float sum = 0;
#pragma unroll
            for (int corner = 0; corner < kCorners; ++corner) sum += shares_[corner] * float(corners[corner][i]);
            blended[i] = T(sum);
        }
        Load packed;
        memcpy(static_cast<void*>(&packed), blended, sizeof packed);
        return packed;
    }

private:
    Load corners_[kCorners];
    float shares_[kCorners];
};

}  // namespace alight
