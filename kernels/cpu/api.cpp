// The C interface: checks arguments, picks an instruction set, and lets no exception out.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <exception>

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

#include "layer.h"

struct AlightDeformCpu : alight::Layer {
    using Layer::Layer;
};

namespace alight {
namespace {

struct InstructionSet {
    const char* name;
    const Kernels* kernels;
};

// The one at `index` among those that this processor runs, fastest first, or nulls.
InstructionSet instruction_set(int index) {
#if defined(__x86_64__)
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    const bool avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    if (avx512 && __builtin_cpu_supports("avx512vnni") && index-- == 0) return {"avx512-vnni", &kAvx512Vnni};
    if (avx512 && index-- == 0) return {"avx512", &kAvx512};
    if (avx2 && index-- == 0) return {"avx2", &kAvx2};
#elif defined(__aarch64__)
#if defined(__linux__)
    const bool dot = getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#elif defined(__ARM_FEATURE_DOTPROD)
    const bool dot = true;
#else
    const bool dot = false;
#endif
    if (dot && index-- == 0) return {"neon-dot", &kNeonDot};
    if (index-- == 0) return {"neon", &kNeon};
#endif
    return index == 0 ? InstructionSet{"portable", &kPortable} : InstructionSet{};
}

const Kernels* find_kernels(const char* name) {
    for (int index = 0;; ++index) {
        const InstructionSet set = instruction_set(index);
        if (!set.name || !name || std::strcmp(set.name, name) == 0) return set.kernels;
    }
}

const char* check_int8(const AlightDeformShape& shape, const float* weight, const AlightQuantization& quantization) {
    if (!std::isnormal(quantization.scale) || quantization.scale < 0)
        return "the input's scale must be positive and finite";
    if (quantization.zero_point < -128 || quantization.zero_point > 127)
        return "the input's zero point must be from -128 to 127";
    const int taps = shape.kernel_height * shape.kernel_width;
    const int count = shape.out_channels * (shape.in_channels / shape.groups) * taps;
    if (!std::all_of(weight, weight + count, [](float value) { return std::isfinite(value); }))
        return "INT8 needs finite weights";
    return nullptr;
}

template <class Action>
const char* allocating(const Action& action) {
    try {
        action();
        return nullptr;
    } catch (const std::exception&) {
        return "out of memory";
    }
}

}  // namespace
}  // namespace alight

const char* alight_deform_cpu_instruction_set(int32_t index) {
    return index < 0 ? nullptr : alight::instruction_set(index).name;
}

const char* alight_deform_cpu_create(const AlightDeformShape* shape, const float* weight, const float* bias,
                                     const AlightQuantization* quantization, const char* instruction_set,
                                     int32_t threads, AlightDeformCpu** layer) {
    if (!shape || !weight || !layer) return "the shape, weights and layer must not be null";
    if (const char* error = alight_deform_check_layer(shape)) return error;
    if (const char* error = quantization ? alight::check_int8(*shape, weight, *quantization) : nullptr) return error;
    if (threads < 1) return "threads must be positive";
    const alight::Kernels* kernels = alight::find_kernels(instruction_set);
    if (!kernels) return "this processor does not run that instruction set";
    return alight::allocating(
        [&] { *layer = new AlightDeformCpu(*shape, weight, bias, quantization, *kernels, threads); });
}

const char* alight_deform_cpu_output_size(const AlightDeformCpu* layer, int32_t in_height, int32_t in_width,
                                          int32_t* out_height, int32_t* out_width) {
    if (!layer || !out_height || !out_width) return "the layer and the output's size must not be null";
    const AlightDeformShape shape = layer->shape_for(1, in_height, in_width);
    if (const char* error = alight_deform_check(&shape)) return error;
    *out_height = alight_deform_out_height(&shape);
    *out_width = alight_deform_out_width(&shape);
    return nullptr;
}

const char* alight_deform_cpu_run(const AlightDeformCpu* layer, int32_t batch, int32_t in_height, int32_t in_width,
                                  const float* input, const float* offset, const float* mask, float* output) {
    if (!layer) return "the layer must not be null";
    const AlightDeformShape shape = layer->shape_for(batch, in_height, in_width);
    if (const char* error = alight_deform_check(&shape)) return error;
    if (batch == 0) return nullptr;
    if (!input || !offset || !output) return "the input, offsets and output must not be null";
    return alight::allocating([&] { layer->run(shape, input, offset, mask, output); });
}

void alight_deform_cpu_destroy(AlightDeformCpu* layer) { delete layer; }
