// The baseline for any little-endian processor: vector extensions alone.
#define ALIGHT_VECTOR_BYTES 16
#include "../kernel.h"

namespace alight {
namespace {

struct Portable {
    static constexpr int kFloatRows = 4, kFloatVectors = 2, kInt8Rows = 4, kInt8Vectors = 1;
    static constexpr bool kSignedBytes = true, kNarrowSums = false;

    static Shorts multiply_q15(Shorts a, Shorts b) {
        for (int i = 0; i < 2 * kLanes; ++i) a[i] = (a[i] * b[i] + (1 << 14)) >> 15;
        return a;
    }

    static Bytes narrow(Shorts a, Shorts b) {
        Bytes bytes = {};
        for (int i = 0; i < 2 * kLanes; ++i) bytes[i] = a[i], bytes[2 * kLanes + i] = b[i];
        return bytes;
    }

    static Shorts even_bytes(Shorts pairs) { return ((pairs & 0xff) ^ 0x80) - 0x80; }

    // Weights are never -128, so 16 bits hold the sum of two products.
    static Ints dot(Ints sums, const uint8_t* samples, const uint8_t* weights) {
        const Shorts a = (Shorts)splat<Words>(load<uint32_t>(samples)), b = load<Shorts>(weights);
        const Words pairs = (Words)(even_bytes(a) * even_bytes(b) + (a >> 8) * (b >> 8));
        return sums + ((Ints)(pairs << 16) >> 16) + ((Ints)pairs >> 16);
    }
};

}  // namespace

const Kernels kPortable = kKernels<Portable>;

}  // namespace alight
