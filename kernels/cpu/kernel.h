// The fused kernel, written once for both arithmetics and every instruction set.
// For a tile of output pixels it samples one block of the reduction, multiplies it by the weights, and goes on.
#pragma once

#include "arithmetic.h"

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

struct Position {
    Words cell;  // in the staged image, where cell + 1 exists too
    Floats fraction;
};

// Positions along one axis. Those outside the image, NaN included, go to the two zero cells after it.
inline Position displace(Ints origin, Floats offset, uint32_t size) {
    const Floats far = splat<Floats>(2.0f * ALIGHT_DEFORM_MAX_SIDE);
    offset = at_least(at_most(offset, far), -far);
    Ints whole = __builtin_convertvector(offset, Ints);
    whole += to_floats(whole) > offset;  // true is -1, so this rounds down
    return {at_most((Words)(origin + whole + 1), splat<Words>(size + 1)), offset - to_floats(whole)};
}

template <class Math>
class Tile {
public:
    static constexpr int kPanelWidth = Math::kVectors * kLanes;

    Tile(const Job& job, int image, int first_pixel, const Scratch& scratch)
        : job_(job), shape_(job.shape), scratch_(scratch), math_(job, scratch) {
        const int out_pixels = job.out_height * job.out_width;
        const int points = shape_.offset_groups * shape_.kernel_height * shape_.kernel_width;
        const size_t first = size_t(image) * out_pixels + first_pixel;
        pixels_ = at_most(out_pixels - first_pixel, kTilePixels);
        image_ = (const Sample*)job.staged +
                 size_t(image) * (shape_.in_height + kBorder) * (shape_.in_width + kBorder) * shape_.in_channels;
        offsets_ = job.offset + first * points * 2;
        masks_ = job.mask ? job.mask + first * points : nullptr;
        output_ = job.output + first * shape_.out_channels;

        // A short tile repeats its last pixel, so that whole vectors and whole register rows are always valid.
        int y = first_pixel / job.out_width, x = first_pixel % job.out_width;
        for (int pixel = 0; pixel < kTilePixels; ++pixel) {
            tops_[pixel] = y * shape_.stride_height - shape_.pad_top;
            lefts_[pixel] = x * shape_.stride_width - shape_.pad_left;
            mask_starts_[pixel] = at_most(pixel, pixels_ - 1) * points;
            offset_starts_[pixel] = 2 * mask_starts_[pixel];
            if (pixel + 1 < pixels_ && ++x == job.out_width) x = 0, ++y;
        }
        rows_ = (pixels_ + Math::kRows - 1) / Math::kRows * Math::kRows;
        for (int pixel = 0; pixel < rows_; pixel += kLanes) math_.fit_masks(pixel, masks_, mask_starts_ + pixel);
    }

    void compute(const Band& band) {
        const size_t width = (size_t(band.outputs) + kPanelWidth - 1) / kPanelWidth * kPanelWidth;
        for (int index = band.first_block; index < band.end_block; ++index) {
            const Block& block = job_.blocks[index];
            for (int pixel = 0; pixel < rows_; pixel += kLanes) {
                for (int run = block.first_run; run < block.end_run; ++run) sample(pixel, job_.runs[run]);
                math_.make_operands(pixel, block.columns);
            }
            for (size_t output = 0; output < width; output += kPanelWidth)
                for (int pixel = 0; pixel < rows_; pixel += Math::kRows)
                    multiply(block, pixel, output, width, index == band.first_block);
        }
        write(band, width);
    }

private:
    using Sample = typename Math::Sample;
    using Samples = typename Math::Samples;
    using Operand = typename Math::Operand;
    static_assert(kTilePixels % Math::kRows == 0 && kTilePixels % kLanes == 0 && kVectorBytes <= kMaxVectorBytes);

    // Blends one run for a vector of pixels. It writes whole vectors: the next run overwrites what hangs over.
    void sample(int first_pixel, const Run run) {
        const Floats dy = gather(offsets_ + 2 * run.point, offset_starts_ + first_pixel);
        const Floats dx = gather(offsets_ + 2 * run.point + 1, offset_starts_ + first_pixel);
        const Floats mask = masks_ ? gather(masks_ + run.point, mask_starts_ + first_pixel) : splat<Floats>(1.0f);
        const Position y = displace(load<Ints>(tops_ + first_pixel) + run.down, dy, shape_.in_height);
        const Position x = displace(load<Ints>(lefts_ + first_pixel) + run.right, dx, shape_.in_width);
        const Words cells = y.cell * uint32_t(shape_.in_width + kBorder) + x.cell;

        const Floats total = math_.scale_masks(first_pixel, mask), bottom = total * y.fraction, top = total - bottom;
        const Words shares[] = {Math::encode_shares(top - top * x.fraction), Math::encode_shares(top * x.fraction),
                                Math::encode_shares(bottom - bottom * x.fraction),
                                Math::encode_shares(bottom * x.fraction)};

        const size_t right = shape_.in_channels, down = right * (shape_.in_width + kBorder);
        const Sample* channels = image_ + run.channel;
        Sample* to = math_.samples(first_pixel) + run.column;
        for (int lane = 0; lane < kLanes; ++lane, to += kOperandRowBytes / sizeof(Operand)) {
            const Sample* from = channels + cells[lane] * right;
            const Words share[] = {splat<Words>(shares[0][lane]), splat<Words>(shares[1][lane]),
                                   splat<Words>(shares[2][lane]), splat<Words>(shares[3][lane])};
            for (size_t i = 0; i < size_t(run.count); i += kVectorBytes / sizeof(Sample))
                store(to + i, Math::weigh(load<Samples>(from + i), share[0]) +
                                  Math::weigh(load<Samples>(from + right + i), share[1]) +
                                  Math::weigh(load<Samples>(from + down + i), share[2]) +
                                  Math::weigh(load<Samples>(from + down + right + i), share[3]));
        }
    }

    // Adds the product of kRows pixels' operands and one panel of weights to their sums, or starts the sums with it.
    // Kept out of line so that the products have the registers to themselves.
    __attribute__((noinline)) void multiply(const Block& block, int pixel, size_t output, size_t width, bool start) {
        constexpr int kStepBytes = Math::kDepthStep * sizeof(Operand);
        const size_t row_bytes = block.depth * sizeof(Operand);
        const uint8_t* weights = job_.weights + block.weights + output * row_bytes;
        const uint8_t *operands = scratch_.operands + pixel * kOperandRowBytes, *end = operands + row_bytes;
        typename Math::Sums products[Math::kRows][Math::kVectors] = {};
        do {
#pragma GCC unroll 16
            for (int row = 0; row < Math::kRows; ++row)
#pragma GCC unroll 16
                for (int v = 0; v < Math::kVectors; ++v)
                    products[row][v] = Math::dot(products[row][v], operands + row * kOperandRowBytes,
                                                 weights + v * kLanes * kStepBytes);
            operands += kStepBytes;
            weights += kPanelWidth * kStepBytes;
        } while (operands != end);

        float* sums = scratch_.sums + pixel * width + output;
        const size_t weight_sums = block.weight_sums + output;
#pragma GCC unroll 16
        for (int row = 0; row < Math::kRows; ++row)
#pragma GCC unroll 16
            for (int v = 0; v < Math::kVectors; ++v) {
                float* to = sums + row * width + v * kLanes;
                const Floats product = math_.decode(pixel + row, weight_sums + v * kLanes, products[row][v]);
                store(to, start ? product : product + load<Floats>(to));
            }
    }

    void write(const Band band, size_t width) const {
        for (int pixel = 0; pixel < pixels_; ++pixel) {
            const float* sums = scratch_.sums + pixel * width;
            float* to = output_ + size_t(pixel) * shape_.out_channels + band.first_output;
            auto result = [&](int i) { return math_.finish(band.first_output + i, load<Floats>(sums + i)); };
            int i = 0;
            for (; i <= band.outputs - kLanes; i += kLanes) store(to + i, result(i));
            if (i < band.outputs) {
                Floats rest = result(i);
                memcpy(to + i, &rest, (band.outputs - i) * sizeof(float));
            }
        }
    }

    const Job& job_;
    const AlightDeformShape shape_;
    const Scratch scratch_;
    Math math_;
    int pixels_, rows_;
    const Sample* image_;
    const float *offsets_, *masks_;
    float* output_;
    int32_t tops_[kTilePixels], lefts_[kTilePixels], mask_starts_[kTilePixels], offset_starts_[kTilePixels];
};

template <class Math>
void compute_tile(const Job& job, int image, int first_pixel, const Scratch& scratch) {
    Tile<Math> tile(job, image, first_pixel, scratch);
    for (int band = 0; band < job.band_count; ++band) tile.compute(job.bands[band]);
}

template <class Math>
constexpr Kernel kKernel = {kLanes, Tile<Math>::kPanelWidth, Math::kDepthStep, Math::kNarrowSums, stage_row<Math>,
                            compute_tile<Math>};

template <class Isa>
constexpr Kernels kKernels = {kKernel<Float32<Isa>>, kKernel<Int8<Isa>>};

}  // namespace
}  // namespace alight
