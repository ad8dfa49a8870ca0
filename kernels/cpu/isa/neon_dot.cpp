#include "arm.h"

namespace alight {
namespace {

struct NeonDot : Arm {
    static constexpr int kInt8Rows = 6, kInt8Vectors = 4;

    static Ints dot(Ints sums, const uint8_t* samples, const uint8_t* weights) {
        return (Ints)vdotq_s32((int32x4_t)sums, load<int8x16_t>(weights), repeat_four(samples));
    }
};

}  // namespace

const Kernels kNeonDot = kKernels<NeonDot>;

}  // namespace alight
