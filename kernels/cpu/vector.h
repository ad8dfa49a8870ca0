// Vectors of ALIGHT_VECTOR_BYTES, in the vector extensions of GCC and Clang.
// The unnamed namespace gives each instruction set its own copy of every function.
#pragma once

#include <stdint.h>
#include <string.h>

#define ALIGHT_INLINE __attribute__((always_inline))
#define ALIGHT_OUT_OF_LINE __attribute__((noinline))

namespace alight {
namespace {

constexpr int kVectorBytes = ALIGHT_VECTOR_BYTES;
constexpr int kLanes = kVectorBytes / 4;

typedef float Floats __attribute__((vector_size(kVectorBytes)));
typedef int32_t Ints __attribute__((vector_size(kVectorBytes)));
typedef uint32_t Words __attribute__((vector_size(kVectorBytes)));
typedef int16_t Shorts __attribute__((vector_size(kVectorBytes)));
typedef uint8_t Bytes __attribute__((vector_size(kVectorBytes)));

template <class T>
T load(const void* from) {
    T value;
    memcpy(&value, from, sizeof value);
    return value;
}

template <class T>
void store(void* to, T value) {
    memcpy(to, &value, sizeof value);
}

template <class Vector, class Scalar>
Vector splat(Scalar value) {
    return value - Vector{};
}

// Both return `limit` for a NaN `value`.
template <class T>
T at_most(T value, T limit) {
    return value < limit ? value : limit;
}

template <class T>
T at_least(T value, T limit) {
    return value > limit ? value : limit;
}

inline Floats to_floats(Ints values) { return __builtin_convertvector(values, Floats); }

// Visits an array of vectors without a loop, so that it can stay in registers.
template <int kRows, int kVectors>
struct EachRegister {
    template <class Action>
    ALIGHT_INLINE void operator()(const Action& action) const {
#pragma GCC unroll 16
        for (int row = 0; row < kRows; ++row)
#pragma GCC unroll 16
            for (int v = 0; v < kVectors; ++v) action(row, v);
    }
};

// Adding this to a float below 2^22 leaves the nearest integer, in two's complement, in its low bits.
// Unlike a conversion, that is defined for any input.
constexpr float kRounder = 3 << 22;

}  // namespace
}  // namespace alight
