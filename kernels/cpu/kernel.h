// The fused kernel, written once for both arithmetics and every instruction set.
// For a tile of output pixels it samples one block of the reduction, multiplies it by the weights, and goes on.
// Sampling waits on loads and multiplying on arithmetic, so each strip is sampled while the one before is multiplied.
#pragma once

#include "arithmetic.h"
#include "points.h"

namespace alight {
namespace {

// Copies or quantises one row of the input into its zero-bordered image.
template <class Math>
void stage_row(const Job& job, int image, int padded_row) {
    const AlightDeformShape& shape = job.shape;
    const size_t channels = shape.in_channels, inner = shape.in_width * channels, padded = inner + kBorder * channels;
    auto* to = (typename Math::Sample*)job.staged + (size_t(image) * (shape.in_height + kBorder) + padded_row) * padded;
    auto clear = [to](size_t first, size_t end) { memset(to + first, 0, (end - first) * sizeof *to); };
    const int row = padded_row - 1;
    if (row < 0 || row >= shape.in_height) return clear(0, padded);
    clear(0, channels);
    Math::stage(job, job.input + (size_t(image) * shape.in_height + row) * inner, inner, to + channels);
    clear(channels + inner, padded);
}

template <class Math>
class Tile {
public:
    Tile(const Job& job, int image, int first_pixel, int pixels, const Scratch& scratch)
        : job_(job), shape_(job.shape), scratch_(scratch), math_(job, scratch), pixels_(pixels) {
        const size_t first = size_t(image) * job.out_height * job.out_width + first_pixel;
        image_ = (const Sample*)job.staged +
                 size_t(image) * (shape_.in_height + kBorder) * (shape_.in_width + kBorder) * shape_.in_channels;
        output_ = job.output + first * shape_.out_channels;
        locate_points(job, math_, first_pixel, pixels, job.offset + first * job.points * 2,
                      job.mask ? job.mask + first * job.points : nullptr, scratch.points);
    }

    void compute(const Band& band) {
        for (int index = band.first_block; index < band.end_block; ++index) {
            const Block& block = job_.blocks[index];
            for (int run = block.first_run; run < block.end_run; ++run) sample(job_.runs[run], 0, [](size_t) {});
            for (int output = 0; output < band.outputs; output += Math::kVectors * kLanes)
                for (int pixel = 0; pixel < pixels_; pixel += Math::kRows) {
                    if (output == 0) math_.make_operands(pixel, block.columns);
                    multiply(band, index, pixel, output);
                }
        }
    }

private:
    using Sample = typename Math::Sample;
    using Samples = typename Math::Samples;
    using Operand = typename Math::Operand;
    static_assert(kTilePixels % Math::kRows == 0 && kVectorBytes <= kMaxVectorBytes);

    // Blends one run for a strip; a short strip repeats the tile's last pixel. The next point overwrites the excess
    // of a vector. With no excess, each point is followed by meanwhile(channels), a constant that unrolls its loop.
    template <int kVectors = kRunVectors, class Meanwhile>
    ALIGHT_INLINE void sample(const Run& run, int first_pixel, const Meanwhile& meanwhile) {
        constexpr int kStep = kVectorBytes / sizeof(Sample);
        if constexpr (kVectors > 1)
            if (run.channels <= (kVectors - 1) * kStep) return sample<kVectors - 1>(run, first_pixel, meanwhile);

        const size_t right = shape_.in_channels, down = right * (shape_.in_width + kBorder), channels = run.channels;
        const Sample* const image = image_ + run.first_channel;
        for (int pixel = first_pixel; pixel < first_pixel + Math::kRows; ++pixel) {
            const size_t first = size_t(at_most(pixel, pixels_ - 1)) * job_.points + run.first_point;
            const uint32_t *cell = scratch_.points.cells + first, *const end_cell = cell + run.points;
            const uint32_t* shares = scratch_.points.shares + 4 * first;
            Sample* to = math_.samples(pixel) + run.column;
            for (; cell != end_cell; ++cell, shares += 4, to += channels) {
                const Sample* from = image + *cell * right;
                const Words share[] = {splat<Words>(shares[0]), splat<Words>(shares[1]), splat<Words>(shares[2]),
                                       splat<Words>(shares[3])};
#pragma GCC unroll 16
                for (int i = 0; i < kVectors * kStep; i += kStep)
                    store(to + i, Math::weigh(load<Samples>(from + i), share[0]) +
                                      Math::weigh(load<Samples>(from + right + i), share[1]) +
                                      Math::weigh(load<Samples>(from + down + i), share[2]) +
                                      Math::weigh(load<Samples>(from + down + right + i), share[3]));
                if (channels == kVectors * kStep) meanwhile(kVectors * kStep);
            }
        }
    }

    // Multiplies a strip's operands by one panel of weights. With the first panel, it samples the next strip too.
    // Kept out of line so that the products have the registers to themselves.
    template <int kVectors = Math::kVectors>
    ALIGHT_OUT_OF_LINE void multiply(const Band& band, int index, int pixel, int output) {
        if constexpr (kVectors > 1)
            if (band.width - output < kVectors * kLanes) return multiply<kVectors - 1>(band, index, pixel, output);

        constexpr int kStepBytes = Math::kDepthStep * sizeof(Operand);
        const Block& block = job_.blocks[index];
        const size_t row_bytes = block.depth * sizeof(Operand);
        const uint8_t* weights = job_.weights + block.weights + output * row_bytes;
        const uint8_t *operands = scratch_.operands + pixel * kOperandRowBytes, *end = operands + row_bytes;
        constexpr EachRegister<Math::kRows, kVectors> each;
        typename Math::Sums products[Math::kRows][kVectors] = {};
        auto step = [&]() ALIGHT_INLINE {
            each([&](int row, int v) {
                products[row][v] =
                    Math::dot(products[row][v], operands + row * kOperandRowBytes, weights + v * kLanes * kStepBytes);
            });
            operands += kStepBytes;
            weights += kVectors * kLanes * kStepBytes;
        };
        auto keep_pace = [&](size_t columns) ALIGHT_INLINE {
            for (size_t steps = columns / (Math::kRows * Math::kDepthStep); steps > 0; --steps) step();
        };
        if (const int next = pixel + Math::kRows; output == 0 && next < pixels_)
            for (int run = block.first_run; run < block.end_run; ++run) sample(job_.runs[run], next, keep_pace);
        while (operands != end) step();

        Floats sums[Math::kRows][kVectors];
        each([&](int row, int v) {
            sums[row][v] = math_.decode(pixel + row, block.weight_sums + output + v * kLanes, products[row][v]);
        });
        accumulate(band, index, pixel, output, sums);
    }

    // Adds the earlier blocks' sums to these, and saves the total or, after the last block, writes the output.
    template <int kVectors>
    ALIGHT_INLINE void accumulate(const Band& band, int index, int pixel, int output,
                                  Floats (&sums)[Math::kRows][kVectors]) const {
        constexpr EachRegister<Math::kRows, kVectors> each;
        auto* saved = (Floats(*)[kVectors])(scratch_.sums + size_t(output) * kTilePixels) + pixel;
        auto save = [&](int row, int v) { saved[row][v] = sums[row][v]; };
        if (index != band.first_block) each([&](int row, int v) { sums[row][v] += saved[row][v]; });
        if (index + 1 != band.end_block) return each(save);

        const size_t first = band.first_output + output, stride = shape_.out_channels;
        const int rows = pixels_ - pixel, outputs = band.outputs - output;
        float* to = output_ + pixel * stride + first;
        each([&](int row, int v) { sums[row][v] = math_.finish(first + v * kLanes, sums[row][v]); });
        if (rows >= Math::kRows && outputs >= kVectors * kLanes)
            return each([&](int row, int v) { store(to + row * stride + v * kLanes, sums[row][v]); });
        each(save);
        for (int row = 0; row < at_most(rows, Math::kRows); ++row)
            memcpy(to + row * stride, saved[row], at_most(outputs, kVectors * kLanes) * sizeof(float));
    }

    const Job& job_;
    const AlightDeformShape shape_;
    const Scratch scratch_;
    Math math_;
    const int pixels_;
    const Sample* image_;
    float* output_;
};

template <class Math>
void compute_tile(const Job& job, int image, int first_pixel, int pixels, const Scratch& scratch) {
    Tile<Math> tile(job, image, first_pixel, pixels, scratch);
    for (int band = 0; band < job.band_count; ++band) tile.compute(job.bands[band]);
}

template <class Math>
constexpr Kernel kKernel = {kLanes, Math::kRows, Math::kVectors * kLanes, Math::kDepthStep, Math::kNarrowSums,
                            stage_row<Math>, compute_tile<Math>};

template <class Isa>
constexpr Kernels kKernels = {kKernel<Float32<Isa>>, kKernel<Int8<Isa>>};

}  // namespace
}  // namespace alight
