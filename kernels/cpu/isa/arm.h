// What 64-bit NEON shares, with and without dot products.
#pragma once

#include <arm_neon.h>

#define ALIGHT_VECTOR_BYTES 16
#include "../kernel.h"

namespace alight {
namespace {

struct Arm {
    static constexpr int kFloatRows = 6, kFloatVectors = 4;
    static constexpr bool kSignedBytes = true, kNarrowSums = false;

    static int8x16_t repeat_four(const uint8_t* samples) { return (int8x16_t)vdupq_n_s32(load<int32_t>(samples)); }

    static Shorts multiply_q15(Shorts a, Shorts b) { return (Shorts)vqrdmulhq_s16((int16x8_t)a, (int16x8_t)b); }

    static Bytes narrow(Shorts a, Shorts b) { return (Bytes)vuzp1q_s8((int8x16_t)a, (int8x16_t)b); }
};

}  // namespace
}  // namespace alight
