#include "node.h"

#include <algorithm>
#include <cstring>
#include <initializer_list>

namespace {

enum Position { kX, kWeight, kOffset, kFirstOptional };

struct FieldRule {
    const char* name;
    size_t offset;
    int32_t count, minimum;
    const char* error;
};

constexpr FieldRule kRules[ALIGHT_NODE_FIELDS] = {
    {"strides", offsetof(AlightNode, strides), 2, 1, "strides must be two positive integers"},
    {"pads", offsetof(AlightNode, pads), 4, 0, "pads must be four integers, none negative: top, left, bottom, right"},
    {"dilations", offsetof(AlightNode, dilations), 2, 1, "dilations must be two positive integers"},
    {"group", offsetof(AlightNode, group), 1, 1, "group must be one positive integer"},
    {"offset_group", offsetof(AlightNode, offset_group), 1, 1, "offset_group must be one positive integer"},
    {"input_count", offsetof(AlightNode, input_count), 1, 0, "input_count must be one integer, not negative"},
};

bool has_shape(const AlightNodeTensor& tensor, std::initializer_list<int64_t> dims) {
    return tensor.rank == int32_t(dims.size()) && std::equal(dims.begin(), dims.end(), tensor.dims);
}

bool is_four_dimensional(const AlightNodeTensor& tensor) {
    return tensor.rank == 4 &&
           std::all_of(tensor.dims, tensor.dims + 4, [](int64_t size) { return size >= 0 && size <= INT32_MAX; });
}

AlightDeformShape shape_of(const AlightNode& node, const int64_t* x, const int64_t* weight) {
    AlightDeformShape shape;
    shape.batch = x[0], shape.in_channels = x[1], shape.in_height = x[2], shape.in_width = x[3];
    shape.out_channels = weight[0], shape.kernel_height = weight[2], shape.kernel_width = weight[3];
    shape.stride_height = node.strides[0], shape.stride_width = node.strides[1];
    shape.pad_top = node.pads[0], shape.pad_left = node.pads[1];
    shape.pad_bottom = node.pads[2], shape.pad_right = node.pads[3];
    shape.dilation_height = node.dilations[0], shape.dilation_width = node.dilations[1];
    shape.groups = node.group, shape.offset_groups = node.offset_group;
    return shape;
}

}  // namespace

AlightNode alight_node_default(void) { return {{1, 1}, {0, 0, 0, 0}, {1, 1}, 1, 1, 0}; }

AlightNodeField alight_node_get(const AlightNode* node, int32_t index) {
    const FieldRule& rule = kRules[index];
    return {rule.name, reinterpret_cast<const int32_t*>(reinterpret_cast<const char*>(node) + rule.offset), rule.count};
}

const char* alight_node_set(AlightNode* node, AlightNodeField field) {
    for (const FieldRule& rule : kRules) {
        if (!field.name || std::strcmp(field.name, rule.name) != 0) continue;
        if (!field.values || field.count != rule.count) return rule.error;
        if (*std::min_element(field.values, field.values + rule.count) < rule.minimum) return rule.error;
        std::memcpy(reinterpret_cast<char*>(node) + rule.offset, field.values, rule.count * sizeof(int32_t));
        return nullptr;
    }
    return "the only attributes are strides, pads, dilations, group and offset_group";
}

const char* alight_node_check_input_count(int32_t inputs) {
    if (inputs >= kFirstOptional && inputs < ALIGHT_NODE_MAX_TENSORS) return nullptr;
    return "there must be three to five inputs: X, W, offset, and optionally B and mask";
}

const char* alight_node_check_format(const AlightNodeTensor* x, const AlightNodeTensor* tensor, int32_t position,
                                     int32_t inputs) {
    if (x->type != ALIGHT_FP32 && x->type != ALIGHT_FP16) return "X must be FP32 or FP16";
    if (tensor->type != x->type && !(position == kOffset && tensor->type == ALIGHT_FP32))
        return "every tensor must have the type of X, except that offset may be FP32";
    if (tensor->layout == ALIGHT_NCHW) return nullptr;

    // TensorRT pads the channels of FP16 NHWC to a multiple of 8, and the kernel takes no padding.
    const bool may_be_nhwc = (position == kX || position == kWeight || position == inputs) && tensor->rank == 4;
    if (tensor->layout == ALIGHT_NHWC && may_be_nhwc && (tensor->type == ALIGHT_FP32 || tensor->dims[1] % 8 == 0))
        return nullptr;
    return "the layout must be NCHW, or unpadded NHWC for X, W and the output";
}

const char* alight_node_bind(const AlightNode* node, const AlightNodeTensor* tensors, AlightDeformCudaCall* call) {
    const int32_t inputs = node->input_count;
    if (const char* error = alight_node_check_input_count(inputs)) return error;
    const AlightNodeTensor &x = tensors[kX], &weight = tensors[kWeight], &offset = tensors[kOffset];
    const AlightNodeTensor& output = tensors[inputs];
    for (int32_t position = 0; position <= inputs; ++position)
        if (const char* error = alight_node_check_format(&x, &tensors[position], position, inputs)) return error;
    if (!is_four_dimensional(x) || !is_four_dimensional(weight))
        return "X and W must have four dimensions, each below 2^31";

    const AlightDeformShape shape = shape_of(*node, x.dims, weight.dims);
    if (const char* error = alight_deform_check(&shape)) return error;
    const int64_t height = alight_deform_out_height(&shape), width = alight_deform_out_width(&shape);
    const int64_t positions = shape.offset_groups * shape.kernel_height * shape.kernel_width;
    if (weight.dims[1] != shape.in_channels / shape.groups) return "W must have the channels of X divided by group";
    if (!has_shape(offset, {shape.batch, 2 * positions, height, width}))
        return "offset must be (batch, offset_group * kernel area * 2, output height, output width)";
    if (!has_shape(output, {shape.batch, shape.out_channels, height, width}))
        return "the output must be (batch, filters, output height, output width)";

    int32_t next = kFirstOptional;
    const AlightNodeTensor* bias = next < inputs && tensors[next].rank == 1 ? &tensors[next++] : nullptr;
    const AlightNodeTensor* mask = next < inputs ? &tensors[next++] : nullptr;
    if (next < inputs) return "B must have one dimension and come before mask";
    if (bias && !has_shape(*bias, {shape.out_channels})) return "B must have one value for each filter";
    if (mask && !has_shape(*mask, {shape.batch, positions, height, width}))
        return "mask must be (batch, offset_group * kernel area, output height, output width)";

    *call = {};
    call->shape = shape;
    call->type = x.type, call->offset_type = offset.type;
    call->input_layout = x.layout, call->weight_layout = weight.layout, call->output_layout = output.layout;
    call->input = x.data, call->weight = weight.data, call->offset = offset.data, call->output = output.data;
    call->bias = bias ? bias->data : nullptr, call->mask = mask ? mask->data : nullptr;
    return nullptr;
}
