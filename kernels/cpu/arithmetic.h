// The two arithmetics, float and INT8: how each stages the input, blends samples, multiplies them and finishes.
// An object of either serves one tile. `Isa` is the thin layer that an instruction set provides:
//
//   kFloatRows, kFloatVectors, kInt8Rows, kInt8Vectors   the strip and panel that its registers hold
//   kSignedBytes   whether `dot` wants int8 samples rather than uint8
//   kNarrowSums    whether `dot` takes eight columns, summed by fours in 16 bits, rather than four columns
//   multiply_q15(a, b)            a * b / 2^15, rounded, in each 16-bit lane
//   narrow(a, b)                  the lanes of a and then b, which fit in bytes, as bytes
//   dot(sums, samples, weights)   sums + the products of one pixel's samples with each lane's int8 weights
#pragma once

#include "job.h"
#include "vector.h"

namespace alight {
namespace {

template <class Isa>
class Float32 {
public:
    using Sample = float;  // what is staged and blended
    using Samples = Floats;
    using Operand = float;  // what is multiplied
    using Sums = Floats;
    static constexpr int kRows = Isa::kFloatRows, kVectors = Isa::kFloatVectors, kDepthStep = 1;
    static constexpr bool kNarrowSums = false;

    static void stage(const Job&, const float* from, size_t count, Sample* to) {
        memcpy(to, from, count * sizeof(float));
    }

    Float32(const Job& job, const Scratch& scratch) : job_(job), scratch_(scratch) {}

    float fit_masks(int, const float*) { return 1; }

    static uint32_t encode_share(float share) { return load<uint32_t>(&share); }

    static Samples weigh(Samples samples, Words share) { return samples * (Floats)share; }

    Sample* samples(int pixel) const { return (Sample*)(scratch_.operands + pixel * kOperandRowBytes); }

    void make_operands(int, int) {}

    static Sums dot(Sums sums, const uint8_t* operands, const uint8_t* weights) {
        return sums + load<float>(operands) * load<Floats>(weights);
    }

    Floats decode(int, size_t, Sums sums) const { return sums; }

    Floats finish(int output, Floats sums) const { return sums + load<Floats>(job_.bias + output); }

private:
    const Job& job_;
    const Scratch scratch_;
};

// Blends in 16-bit fixed point over the calibrated range, and rounds to bytes only then, with a scale and zero point
// fitted to each pixel's block. So samples are rounded to 8 bits once, and no mask can clip them.
template <class Isa>
class Int8 {
public:
    using Sample = int16_t;
    using Samples = Shorts;
    using Operand = uint8_t;
    using Sums = Ints;
    static constexpr int kRows = Isa::kInt8Rows, kVectors = Isa::kInt8Vectors, kDepthStep = Isa::kNarrowSums ? 8 : 4;
    static constexpr bool kNarrowSums = Isa::kNarrowSums;

    static void stage(const Job& job, const float* __restrict from, size_t count, Sample* __restrict to) {
        const float gain = kSubsteps / job.quantization.scale;
        const float low = kRounder + (-128 - job.quantization.zero_point) * kSubsteps, high = low + 255 * kSubsteps;
        for (size_t i = 0; i < count; ++i) {
            float level = at_most(at_least(from[i] * gain + kRounder, low), high);
            to[i] = Sample(load<int32_t>(&level));
        }
    }

    Int8(const Job& job, const Scratch& scratch) : job_(job), scratch_(scratch) {}

    // The gain that takes a pixel's largest mask to the top of Q15. A non-finite mask makes the pixel's output so too.
    float fit_masks(int pixel, const float* masks) {
        float largest = 1;
        if (masks) {
            uint32_t bits = 0;  // magnitudes sort like their bits, with NaN on top
            for (int point = 0; point < job_.points; ++point)
                bits = at_least(load<uint32_t>(masks + point) & 0x7fffffff, bits);
            largest = at_least(1e-30f, load<float>(&bits));
        }
        largest_masks_[pixel] = largest;
        return (kOne - 1) / largest;
    }

    // Q15, in both halves of a word: broadcasting a word from memory is a plain load.
    static uint32_t encode_share(float share) {
        share += kRounder;
        return (load<uint32_t>(&share) & 0xffff) * 0x10001;
    }

    static Samples weigh(Samples samples, Words share) { return Isa::multiply_q15(samples, (Shorts)share); }

    Sample* samples(int pixel) const { return scratch_.samples + pixel % kRows * kOperandRowBytes; }

    // Rounds the first `columns` samples of a strip to bytes. Separate loops let the pixels' latencies overlap.
    void make_operands(int first_pixel, int columns) {
        Sample *const strip = samples(0), lows[kRows], highs[kRows], gains[kRows], zeros[kRows];
        for (int row = 0; row < kRows; ++row) {
            Sample* from = strip + row * kOperandRowBytes;
            store(from + columns, Shorts{});
            Shorts low = {}, high = {};
            for (int i = 0; i < columns; i += 2 * kLanes) {
                low = at_most(load<Shorts>(from + i), low);
                high = at_least(load<Shorts>(from + i), high);
            }
            Sample least = 0, most = 0;
            for (int i = 0; i < 2 * kLanes; ++i) least = at_most(low[i], least), most = at_least(high[i], most);
            lows[row] = least, highs[row] = most;
        }
        for (int row = 0, pixel = first_pixel; row < kRows; ++row, ++pixel) {
            // The range spans at most 254 steps, and so 255 once both of its ends are rounded.
            gains[row] = Sample(254 * kOne / at_least(highs[row] - lows[row], 255));
            zeros[row] = ((-lows[row] * gains[row] + (1 << 14)) >> 15) - (Isa::kSignedBytes ? 128 : 0);
            zeros_[pixel] = zeros[row];
            steps_[pixel] = kOne * kOne / (kOne - 1) / kSubsteps / gains[row] * largest_masks_[pixel];
        }
        for (int row = 0; row < kRows; ++row) {
            const Sample* from = strip + row * kOperandRowBytes;
            uint8_t* to = scratch_.operands + (first_pixel + row) * kOperandRowBytes;
            const Shorts gain = splat<Shorts>(gains[row]), zero = splat<Shorts>(zeros[row]);
            auto level = [&](int i) { return Isa::multiply_q15(load<Shorts>(from + i), gain) + zero; };
            for (int i = 0; i < columns; i += kVectorBytes)
                store(to + i, Isa::narrow(level(i), level(i + 2 * kLanes)));
        }
    }

    static Sums dot(Sums sums, const uint8_t* operands, const uint8_t* weights) {
        return Isa::dot(sums, operands, weights);
    }

    // Undoes make_operands on one block's sums.
    Floats decode(int pixel, size_t weight_sums, Sums sums) const {
        return (to_floats(sums) - zeros_[pixel] * load<Floats>(job_.weight_sums + weight_sums)) * steps_[pixel];
    }

    Floats finish(int output, Floats sums) const {
        return sums * load<Floats>(job_.output_scales + output) + load<Floats>(job_.bias + output);
    }

private:
    static constexpr float kSubsteps = 128;  // of a staged sample in one step of the input's scale
    static constexpr float kOne = 1 << 15;   // in Q15

    const Job& job_;
    const Scratch scratch_;
    float largest_masks_[kTilePixels] = {}, zeros_[kTilePixels], steps_[kTilePixels];
};

}  // namespace
}  // namespace alight
