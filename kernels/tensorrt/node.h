/* What an AlightDeformConv2d node means: its attributes, the formats it takes and the kernel call it stands for.
 * This is all of the plugin's logic, in plain C and free of TensorRT's headers.
 *
 * A node's tensors are X, W, offset, then B if there is one, then mask if there is one, and last the output.
 * Rank tells B (1) from mask (4). A function that can fail returns NULL, or a static string that names the cause.
 */
#ifndef ALIGHT_TENSORRT_NODE_H
#define ALIGHT_TENSORRT_NODE_H

#include "../cuda/deform_conv_cuda.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A node's fields are its attributes and then its input count. An engine stores them all. */
enum { ALIGHT_NODE_ATTRIBUTES = 5, ALIGHT_NODE_FIELDS = 6 };
enum { ALIGHT_NODE_MAX_TENSORS = 6 };
enum { ALIGHT_UNSUPPORTED = -1 }; /* a type or layout that the kernel has no name for */

typedef struct AlightNode {
    int32_t strides[2], pads[4], dilations[2], group, offset_group;
    int32_t input_count; /* 0 until it is known */
} AlightNode;

typedef struct AlightNodeField {
    const char* name;
    const int32_t* values;
    int32_t count;
} AlightNodeField;

typedef struct AlightNodeTensor {
    int32_t type, layout, rank;
    int64_t dims[4]; /* in NCHW order, whatever the layout; -1 while unknown */
    void* data;
} AlightNodeTensor;

/* A node with ONNX's default for every attribute. */
ALIGHT_API AlightNode alight_node_default(void);

/* Field `index`, below ALIGHT_NODE_FIELDS. Its values point into the node. */
ALIGHT_API AlightNodeField alight_node_get(const AlightNode* node, int32_t index);

/* Pass NULL values for a field that does not hold integers. */
ALIGHT_API const char* alight_node_set(AlightNode* node, AlightNodeField field);

ALIGHT_API const char* alight_node_check_input_count(int32_t inputs);

/* Checks the type and layout of the tensor at `position`, given those of X. */
ALIGHT_API const char* alight_node_check_format(const AlightNodeTensor* x, const AlightNodeTensor* tensor,
                                                int32_t position, int32_t inputs);

/* Checks the node's tensors, all of known size, against each other and the attributes, and fills in the call. */
ALIGHT_API const char* alight_node_bind(const AlightNode* node, const AlightNodeTensor* tensors,
                                        AlightDeformCudaCall* call);

#ifdef __cplusplus
}
#endif

#endif
