// Finds where the pixels of a tile sample the staged image, and the share of each cell in each sample.
#pragma once

#include "job.h"
#include "vector.h"

namespace alight {
namespace {

struct Position {
    uint32_t cell;  // in the staged image, where cell + 1 exists too
    float fraction;
};

// A position along one axis. One outside the image, NaN included, goes to the two zero cells after it.
inline Position displace(int32_t origin, float offset, uint32_t size) {
    const float far = 2.0f * ALIGHT_DEFORM_MAX_SIDE;
    offset = at_least(at_most(offset, far), -far);
    const float whole = __builtin_floorf(offset);
    return {at_most(uint32_t(origin + int32_t(whole) + 1), size + 1), offset - whole};
}

// Turns offsets into the cells and shares of Points. The compiler vectorises this loop.
template <class Math>
ALIGHT_OUT_OF_LINE void displace_points(const Points& points, size_t count, uint32_t height, uint32_t width,
                                        const float* offsets, uint32_t* __restrict cells, uint32_t* __restrict shares) {
    const int32_t *rows = points.rows, *columns = points.columns;
    const float* totals = points.totals;
    for (size_t i = 0; i < count; ++i) {
        const Position y = displace(rows[i], offsets[2 * i], height);
        const Position x = displace(columns[i], offsets[2 * i + 1], width);
        const float bottom = totals[i] * y.fraction, top = totals[i] - bottom;
        const float top_right = top * x.fraction, bottom_right = bottom * x.fraction;
        cells[i] = y.cell * (width + kBorder) + x.cell;
        shares[4 * i] = Math::encode_share(top - top_right);
        shares[4 * i + 1] = Math::encode_share(top_right);
        shares[4 * i + 2] = Math::encode_share(bottom - bottom_right);
        shares[4 * i + 3] = Math::encode_share(bottom_right);
    }
}

// Fills the table for `pixels` output pixels of one image, whose offsets and masks these are.
template <class Math>
void locate_points(const Job& job, Math& math, int first_pixel, int pixels, const float* offsets, const float* masks,
                   const Points table) {
    const AlightDeformShape shape = job.shape;
    const size_t points = job.points, count = pixels * points;
    const int32_t *tap_rows = job.tap_rows, *tap_columns = job.tap_columns;
    int y = first_pixel / job.out_width, x = first_pixel % job.out_width;
    for (int pixel = 0; pixel < pixels; ++pixel) {
        const size_t first = pixel * points;
        const int top = y * shape.stride_height - shape.pad_top, left = x * shape.stride_width - shape.pad_left;
        const float gain = math.fit_masks(pixel, masks ? masks + first : nullptr);
        for (size_t point = 0; point < points; point += kLanes) {  // the next pixel overwrites what hangs over
            store(table.rows + first + point, top + load<Ints>(tap_rows + point));
            store(table.columns + first + point, left + load<Ints>(tap_columns + point));
            store(table.totals + first + point, splat<Floats>(gain));
        }
        if (++x == job.out_width) x = 0, ++y;
    }
    if (masks)
        for (size_t i = 0; i < count; ++i) table.totals[i] *= masks[i];
    displace_points<Math>(table, count, shape.in_height, shape.in_width, offsets, table.cells, table.shares);
}

}  // namespace
}  // namespace alight
