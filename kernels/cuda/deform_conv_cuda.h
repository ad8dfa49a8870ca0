/* Deformable convolution on a CUDA GPU, as a plain C interface that needs no CUDA header.
 * Tensors and errors are as ../deform_conv.h describes them.
 */
#ifndef ALIGHT_DEFORM_CONV_CUDA_H
#define ALIGHT_DEFORM_CONV_CUDA_H

#include "../deform_conv.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { ALIGHT_FP32, ALIGHT_FP16 };
enum { ALIGHT_NCHW, ALIGHT_NHWC };

typedef struct AlightDeformCudaCall {
    AlightDeformShape shape;
    int32_t type;        /* of every tensor but the offsets */
    int32_t offset_type; /* FP32 or `type` */
    /* NHWC input and weights are the fast case. Offsets and mask are always NCHW. */
    int32_t input_layout, weight_layout, output_layout;
    int32_t tile; /* 1 to alight_deform_cuda_tile_count(), or 0 to choose by the shape */
    /* Device memory. Bias and mask may be NULL. */
    const void *input, *weight, *offset, *bias, *mask;
    void* output;
} AlightDeformCudaCall;

ALIGHT_API int32_t alight_deform_cuda_tile_count(void);

/* Queues one kernel on a cudaStream_t. It neither allocates nor synchronises, so a CUDA graph can capture it. */
ALIGHT_API const char* alight_deform_cuda_launch(const AlightDeformCudaCall* call, void* stream);

#ifdef __cplusplus
}
#endif

#endif
