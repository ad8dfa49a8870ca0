#include "arm.h"

namespace alight {
namespace {

struct Neon : Arm {
    static constexpr int kInt8Rows = 4, kInt8Vectors = 4;

    // Weights are never -128, so 16 bits hold the sum of two products.
    static Ints dot(Ints sums, const uint8_t* samples, const uint8_t* weights) {
        const int8x16_t a = repeat_four(samples), b = load<int8x16_t>(weights);
        int16x8_t pairs = vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b));
        return (Ints)vpadalq_s16((int32x4_t)sums, pairs);
    }
};

}  // namespace

const Kernels kNeon = kKernels<Neon>;

}  // namespace alight
