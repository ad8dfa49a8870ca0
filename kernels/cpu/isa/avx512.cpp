#define ALIGHT_VECTOR_BYTES 64
#include "x86.h"

namespace alight {
namespace {

struct Avx512 : X86 {
    static constexpr int kFloatRows = 6, kFloatVectors = 4, kInt8Rows = 6, kInt8Vectors = 2;
};

}  // namespace

const Kernels kAvx512 = kKernels<Avx512>;

}  // namespace alight
