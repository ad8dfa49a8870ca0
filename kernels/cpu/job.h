// What the generic code hands to an instruction set's kernel.
//
// Plain data only: the linker could pick a kernel's copy of a shared inline function, such as std::vector's, and so
// run AVX-512 code on a processor that lacks it.
#pragma once

#include "../deform_conv.h"

namespace alight {

constexpr int kTilePixels = 48;       // the most output pixels computed together; a multiple of every strip
constexpr int kBlockBytes = 2304;     // one pixel's operands in a block: a full run of floats at nine taps, on AVX-512
constexpr int kRunVectors = 4;        // the most vectors of channels in a run
constexpr int kMaxVectorBytes = 64;   // buffers are aligned to this, and have this much room for a vector's overhang
constexpr int kOperandRowBytes = kBlockBytes + kMaxVectorBytes;

// The staged input has a zero border, one pixel before and two after, so that sampling needs no bounds checks.
constexpr int kBorder = 3;

// Adjacent input channels of one offset group, sampled at adjacent points. A point is offset group * taps + tap.
struct Run {
    int first_point, points;
    int first_channel, channels;
    int column;  // where its samples start in the block, ordered (point, channel)
};

// A slice of the reduction that is sampled and multiplied in one go.
struct Block {
    int first_run, end_run;
    int columns, depth;  // the depth is the columns padded to the kernel's depth step
    size_t weights;      // where its panels start, in bytes
    size_t weight_sums;  // where its outputs' sums of INT8 weights start
};

// Output channels that read the same input channels: one group, or several narrow ones side by side.
struct Band {
    int first_output, outputs;
    int width;  // the outputs padded to whole vectors
    int first_block, end_block;
};

struct Job {
    AlightDeformShape shape;
    int out_height, out_width;
    int points;                             // sampled for each output pixel
    const int32_t *tap_rows, *tap_columns;  // of each point, from the window's corner

    const Band* bands;
    int band_count;
    const Block* blocks;
    const Run* runs;
    const uint8_t* weights;
    const float* bias;

    // INT8 only.
    AlightQuantization quantization;
    const float* output_scales;
    const float* weight_sums;

    const float* input;
    const float* offset;
    const float* mask;
    float* output;
    uint8_t* staged;
};

// An entry for each point of each pixel in a tile.
struct Points {
    int32_t *rows, *columns;  // before the offset
    float* totals;            // what the four shares add up to: the mask, scaled for the arithmetic
    uint32_t* cells;          // the top left of the four cells to blend, in the staged image
    uint32_t* shares;         // of those four cells, as the arithmetic encodes them
};

// One thread's working memory.
struct Scratch {
    Points points;
    int16_t* samples;   // INT8 only: a row of kOperandRowBytes samples for each pixel of a strip
    uint8_t* operands;  // kTilePixels rows of kOperandRowBytes
    float* sums;        // of one band, ordered (panel, pixel, output)
};

// One arithmetic on one instruction set.
struct Kernel {
    int lanes;         // 32-bit words in a vector
    int strip_pixels;  // output pixels multiplied together
    int panel_width;   // output channels multiplied together; a band's last panel may be narrower
    int depth_step;    // columns multiplied together
    bool narrow_sums;  // whether four products at a time are summed in 16 bits
    void (*stage_row)(const Job& job, int image, int padded_row);
    void (*compute_tile)(const Job& job, int image, int first_pixel, int pixels, const Scratch& scratch);
};

struct Kernels {
    Kernel float32, int8;
};

extern const Kernels kPortable, kAvx2, kAvx512, kAvx512Vnni, kNeon, kNeonDot;

}  // namespace alight
