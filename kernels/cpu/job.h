// What the generic code hands to an instruction set's kernel.
//
// Plain data only: the linker could pick a kernel's copy of a shared inline function, such as std::vector's, and so
// run AVX-512 code on a processor that lacks it.
#pragma once

#include "../deform_conv.h"

namespace alight {

constexpr int kTilePixels = 48;       // output pixels computed together; a multiple of every lane and row count
constexpr int kBlockBytes = 1152;     // one pixel's operands in a block; keeps a panel of weights in the L1 cache
constexpr int kMaxVectorBytes = 64;   // buffers are aligned to this, and have this much room for a vector's overhang
constexpr int kOperandRowBytes = kBlockBytes + kMaxVectorBytes;

// The staged input has a zero border, one pixel before and two after, so that sampling needs no bounds checks.
constexpr int kBorder = 3;

// Adjacent input channels that are sampled at the same position.
struct Run {
    int point;        // offset group * taps + tap
    int down, right;  // of the tap from the window's corner
    int channel, count;
    int column;  // where the samples go in the block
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
    int first_block, end_block;
};

struct Job {
    AlightDeformShape shape;
    int out_height, out_width;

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

// One thread's working memory.
struct Scratch {
    uint8_t* samples;   // INT8 only: a row of kOperandRowBytes 16-bit samples for each lane of a vector
    uint8_t* operands;  // kTilePixels rows of kOperandRowBytes
    float* sums;        // kTilePixels rows of a band's outputs, padded to whole panels
};

// One arithmetic on one instruction set.
struct Kernel {
    int lanes;         // 32-bit words in a vector
    int panel_width;   // output channels multiplied together
    int depth_step;    // columns multiplied together
    bool narrow_sums;  // whether four products at a time are summed in 16 bits
    void (*stage_row)(const Job& job, int image, int padded_row);
    void (*compute_tile)(const Job& job, int image, int first_pixel, const Scratch& scratch);
};

struct Kernels {
    Kernel float32, int8;
};

extern const Kernels kPortable, kAvx2, kAvx512, kAvx512Vnni, kNeon, kNeonDot;

}  // namespace alight
