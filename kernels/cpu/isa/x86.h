// What AVX2 and AVX-512 share: the same instructions, at two widths.
#pragma once

#include <immintrin.h>

#include "../kernel.h"

#if ALIGHT_VECTOR_BYTES == 64
#define X86(name) _mm512_##name
#define X86_VECTOR __m512i
#else
#define X86(name) _mm256_##name
#define X86_VECTOR __m256i
#endif

namespace alight {
namespace {

struct X86 {
    using Native = X86_VECTOR;
    static constexpr bool kSignedBytes = false, kNarrowSums = true;

    static Native repeat_four(const uint8_t* samples) { return X86(set1_epi32)(load<int32_t>(samples)); }

    static Shorts multiply_q15(Shorts a, Shorts b) { return (Shorts)X86(mulhrs_epi16)((Native)a, (Native)b); }

    // Packing interleaves a and b by eights.
    static Bytes narrow(Shorts a, Shorts b) {
        const Native packed = X86(packus_epi16)((Native)a, (Native)b);
#if ALIGHT_VECTOR_BYTES == 64
        // GCC 12 warns about its own header unless this has a mask.
        return (Bytes)_mm512_maskz_permutexvar_epi64(0xff, _mm512_set_epi64(7, 5, 3, 1, 6, 4, 2, 0), packed);
#else
        return (Bytes)_mm256_permute4x64_epi64(packed, 0b11'01'10'00);
#endif
    }

    // Three multiplications for eight columns, where widening first takes four. Packing scales the weights so that
    // these 16-bit sums hold any samples.
    static Ints dot(Ints sums, const uint8_t* samples, const uint8_t* weights) {
        const Native first = X86(maddubs_epi16)(repeat_four(samples), load<Native>(weights));
        const Native second = X86(maddubs_epi16)(repeat_four(samples + 4), load<Native>(weights + kVectorBytes));
        return sums + (Ints)X86(madd_epi16)(X86(add_epi16)(first, second), X86(set1_epi16)(1));
    }
};

}  // namespace
}  // namespace alight
