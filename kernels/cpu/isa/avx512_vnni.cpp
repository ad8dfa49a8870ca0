#define ALIGHT_VECTOR_BYTES 64
#include "x86.h"

namespace alight {
namespace {

struct Avx512Vnni : X86 {
    static constexpr int kFloatRows = 6, kFloatVectors = 4, kInt8Rows = 6, kInt8Vectors = 4;
    static constexpr bool kNarrowSums = false;

    static Ints dot(Ints sums, const uint8_t* samples, const uint8_t* weights) {
        return (Ints)_mm512_dpbusd_epi32((Native)sums, repeat_four(samples), load<Native>(weights));
    }
};

}  // namespace

const Kernels kAvx512Vnni = kKernels<Avx512Vnni>;

}  // namespace alight
