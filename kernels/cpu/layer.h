// A layer whose weights are packed for one kernel. It never changes after that, so threads can share it.
#pragma once

#include <vector>

#include "job.h"

namespace alight {

struct alignas(kMaxVectorBytes) CacheLine {
    uint8_t bytes[kMaxVectorBytes];
};

constexpr size_t divide_up(size_t count, size_t step) { return (count + step - 1) / step; }
constexpr size_t round_up(size_t count, size_t step) { return divide_up(count, step) * step; }

class Layer {
public:
    // The arguments are those of alight_deform_cpu_create, already checked.
    Layer(const AlightDeformShape& shape, const float* weight, const float* bias,
          const AlightQuantization* quantization, const Kernels& kernels, int threads);

    AlightDeformShape shape_for(int batch, int in_height, int in_width) const;

    void run(const AlightDeformShape& shape, const float* input, const float* offset, const float* mask,
             float* output) const;

private:
    void add_band(int first_group, int end_group);
    std::vector<float> weight_row(const Band& band, int output, const float* weight) const;
    void quantize(int output, std::vector<float>& row);
    void pack(const Band& band, int output, const std::vector<float>& row);

    const AlightDeformShape shape_;
    const bool int8_;
    const AlightQuantization quantization_;
    const Kernel kernel_;
    const size_t sample_bytes_, operand_bytes_;
    const int threads_;

    std::vector<int32_t> tap_rows_, tap_columns_;
    std::vector<Band> bands_;
    std::vector<Block> blocks_;
    std::vector<Run> runs_;
    size_t weight_bytes_ = 0;
    std::vector<CacheLine> weights_;
    std::vector<float> bias_, output_scales_, weight_sums_;
};

}  // namespace alight
