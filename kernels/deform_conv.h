/* Modulated deformable convolution in two dimensions (ONNX DeformConv), as a plain C interface.
 *
 * This header describes the problem, for CPU and GPU alike, and declares the CPU entry points.
 * With taps = kernel_height * kernel_width, the tensors have these channels, whatever their layout:
 *
 *   input   in_channels
 *   offset  offset_groups * taps * 2, ordered (offset group, kernel row, kernel column, {dy, dx})
 *   mask    offset_groups * taps, optional
 *   output  out_channels
 *
 * Weights are (out_channels, in_channels / groups, kernel_height, kernel_width). The image is zero outside its
 * borders, and a NaN or infinite offset samples zero.
 *
 * A function that can fail returns NULL on success, or else a static string that names the cause.
 */
#ifndef ALIGHT_DEFORM_CONV_H
#define ALIGHT_DEFORM_CONV_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ALIGHT_API __attribute__((visibility("default")))

/* No side of a padded image or dilated kernel is longer, so that float holds every pixel position exactly. */
#define ALIGHT_DEFORM_MAX_SIDE (1 << 24)

typedef struct AlightDeformShape {
    /* These may change from call to call. */
    int32_t batch, in_height, in_width;
    /* These belong to the layer. */
    int32_t in_channels, out_channels;
    int32_t kernel_height, kernel_width;
    int32_t stride_height, stride_width;
    int32_t pad_top, pad_left, pad_bottom, pad_right;
    int32_t dilation_height, dilation_width;
    int32_t groups, offset_groups;
} AlightDeformShape;

/* The output's size, for a shape that passes alight_deform_check. */
static inline int32_t alight_deform_out_height(const AlightDeformShape* s) {
    int32_t reach = s->dilation_height * (s->kernel_height - 1) + 1;
    return (s->in_height + s->pad_top + s->pad_bottom - reach) / s->stride_height + 1;
}

static inline int32_t alight_deform_out_width(const AlightDeformShape* s) {
    int32_t reach = s->dilation_width * (s->kernel_width - 1) + 1;
    return (s->in_width + s->pad_left + s->pad_right - reach) / s->stride_width + 1;
}

/* Checks the fields that belong to the layer, ignoring batch and input size. */
static inline const char* alight_deform_check_layer(const AlightDeformShape* s) {
    if (s->in_channels < 1 || s->out_channels < 1) return "channel counts must be positive";
    if (s->kernel_height < 1 || s->kernel_width < 1) return "the kernel size must be positive";
    if (s->stride_height < 1 || s->stride_width < 1) return "strides must be positive";
    if (s->dilation_height < 1 || s->dilation_width < 1) return "dilations must be positive";
    if (s->pad_top < 0 || s->pad_left < 0 || s->pad_bottom < 0 || s->pad_right < 0) return "pads must not be negative";
    if (s->groups < 1) return "groups must be positive";
    if (s->offset_groups < 1) return "offset groups must be positive";
    if (s->in_channels % s->groups) return "groups must divide the input channels";
    if (s->out_channels % s->groups) return "groups must divide the output channels";
    if (s->in_channels % s->offset_groups) return "offset groups must divide the input channels";
    if ((double)s->out_channels * (s->in_channels / s->groups) * s->kernel_height * s->kernel_width > INT32_MAX)
        return "the weights must have fewer than 2^31 elements";
    return NULL;
}

/* Checks the whole shape. Once it passes, 32 bits can index one image of any tensor. An empty batch is valid. */
static inline const char* alight_deform_check(const AlightDeformShape* s) {
    const char* error = alight_deform_check_layer(s);
    if (error) return error;
    if (s->batch < 0) return "the batch size must not be negative";
    if (s->in_height < 1 || s->in_width < 1) return "the input's height and width must be positive";

    int64_t height = (int64_t)s->in_height + s->pad_top + s->pad_bottom;
    int64_t width = (int64_t)s->in_width + s->pad_left + s->pad_right;
    if (height > ALIGHT_DEFORM_MAX_SIDE || width > ALIGHT_DEFORM_MAX_SIDE)
        return "the padded input's height and width must be at most 2^24";
    if ((int64_t)s->dilation_height * (s->kernel_height - 1) >= height ||
        (int64_t)s->dilation_width * (s->kernel_width - 1) >= width)
        return "the dilated kernel is larger than the padded input";

    double out_pixels = (double)alight_deform_out_height(s) * alight_deform_out_width(s);
    if ((double)s->in_height * s->in_width * s->in_channels > INT32_MAX || out_pixels * s->out_channels > INT32_MAX ||
        out_pixels * s->offset_groups * s->kernel_height * s->kernel_width * 2 > INT32_MAX)
        return "one image of each tensor must have fewer than 2^31 elements";
    return NULL;
}

/* ---- The CPU kernel. Its tensors are float and NHWC. ---- */

typedef struct AlightDeformCpu AlightDeformCpu;

/* The input's calibrated range, as signed 8-bit: value = scale * (q - zero_point), with q from -128 to 127. */
typedef struct AlightQuantization {
    float scale;
    int32_t zero_point;
} AlightQuantization;

/* The instruction sets that this processor runs, fastest first; NULL past the last. */
ALIGHT_API const char* alight_deform_cpu_instruction_set(int32_t index);

/* Packs a layer, keeping none of the pointers and ignoring the shape's batch and input size. `bias` may be NULL.
 * A `quantization` selects INT8 arithmetic and NULL float. A NULL `instruction_set` selects the fastest. */
ALIGHT_API const char* alight_deform_cpu_create(const AlightDeformShape* shape, const float* weight, const float* bias,
                                                const AlightQuantization* quantization, const char* instruction_set,
                                                int32_t threads, AlightDeformCpu** layer);

ALIGHT_API const char* alight_deform_cpu_output_size(const AlightDeformCpu* layer, int32_t in_height, int32_t in_width,
                                                     int32_t* out_height, int32_t* out_width);

/* `mask` may be NULL. Any number of threads may run one layer at once. */
ALIGHT_API const char* alight_deform_cpu_run(const AlightDeformCpu* layer, int32_t batch, int32_t in_height,
                                             int32_t in_width, const float* input, const float* offset,
                                             const float* mask, float* output);

ALIGHT_API void alight_deform_cpu_destroy(AlightDeformCpu* layer);

#ifdef __cplusplus
}
#endif

#endif
