#define ALIGHT_VECTOR_BYTES 32
#include "x86.h"

namespace alight {
namespace {

struct Avx2 : X86 {
    static constexpr int kFloatRows = 6, kFloatVectors = 2, kInt8Rows = 3, kInt8Vectors = 2;
};

}  // namespace

const Kernels kAvx2 = kKernels<Avx2>;

}  // namespace alight
