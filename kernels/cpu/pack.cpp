// Divides a layer into bands, blocks and runs, and lays out its weights in the order in which the kernel reads them.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "layer.h"

namespace alight {
namespace {

// The finest step with which a row of weights fits int8.
double full_step(const std::vector<float>& row) {
    float largest = 0;
    for (float weight : row) largest = std::max(largest, std::abs(weight));
    return largest / 127.0;
}

// The finest step with which no samples can overflow a narrow sum. Of every eight columns, {0, 1, 4, 5} share one
// and {2, 3, 6, 7} another. 16 bits hold 255 * 128, and rounding four weights adds at most 2 to their sum.
double narrow_step(const std::vector<float>& row) {
    double largest = 0;
    for (size_t eight = 0; eight < row.size(); eight += 8)
        for (size_t first : {eight, eight + 2}) {
            double positive = 0, negative = 0;
            for (size_t column : {first, first + 1, first + 4, first + 5})
                (row[column] > 0 ? positive : negative) += std::abs(row[column]);
            largest = std::max({largest, positive, negative});
        }
    return largest / 126;
}

}  // namespace

Layer::Layer(const AlightDeformShape& shape, const float* weight, const float* bias,
             const AlightQuantization* quantization, const Kernels& kernels, int threads)
    : shape_(shape),
      int8_(quantization),
      quantization_(int8_ ? *quantization : AlightQuantization{}),
      kernel_(int8_ ? kernels.int8 : kernels.float32),
      sample_bytes_(int8_ ? sizeof(int16_t) : sizeof(float)),
      operand_bytes_(int8_ ? 1 : sizeof(float)),
      threads_(threads),
      bias_(shape.out_channels + kMaxVectorBytes / sizeof(float)),
      output_scales_(bias_.size()) {
    if (bias) std::copy_n(bias, shape.out_channels, bias_.begin());

    const int taps = shape.kernel_height * shape.kernel_width, points = shape.offset_groups * taps;
    tap_rows_.resize(points + kMaxVectorBytes / sizeof(int32_t));
    tap_columns_.resize(tap_rows_.size());
    for (int point = 0; point < points; ++point) {
        // Unsigned, since a dilation too large for any input is refused only when the layer is run.
        tap_rows_[point] = point % taps / shape.kernel_width * uint32_t(shape.dilation_height);
        tap_columns_[point] = point % shape.kernel_width * uint32_t(shape.dilation_width);
    }

    // Narrow groups share two vectors of outputs, with zeros for the weights between them.
    const int groups_per_band = std::max(1, 2 * kernel_.lanes / (shape.out_channels / shape.groups));
    for (int group = 0, count; group < shape.groups; group += count) {
        count = std::min(groups_per_band, shape.groups - group);
        add_band(group, group + count);
    }

    weights_.resize(divide_up(weight_bytes_, sizeof(CacheLine)));
    for (const Band& band : bands_)
        for (int output = band.first_output; output < band.first_output + band.outputs; ++output) {
            std::vector<float> row = weight_row(band, output, weight);
            if (int8_) quantize(output, row);
            pack(band, output, row);
        }
}

void Layer::add_band(int first_group, int end_group) {
    const int group_inputs = shape_.in_channels / shape_.groups, group_outputs = shape_.out_channels / shape_.groups;
    const int taps = shape_.kernel_height * shape_.kernel_width;
    const int offset_group_inputs = shape_.in_channels / shape_.offset_groups;
    const int capacity = kBlockBytes / operand_bytes_, end_channel = end_group * group_inputs;
    const int outputs = (end_group - first_group) * group_outputs;
    const size_t width = round_up(outputs, kernel_.lanes);
    Band band{first_group * group_outputs, outputs, int(width), int(blocks_.size()), 0};

    int first_run = runs_.size(), column = 0;
    auto close_block = [&] {
        const int depth = round_up(column, kernel_.depth_step);
        blocks_.push_back({first_run, int(runs_.size()), column, depth, weight_bytes_, weight_sums_.size()});
        weight_bytes_ += width * depth * operand_bytes_;
        if (int8_) weight_sums_.resize(weight_sums_.size() + width);
        first_run = runs_.size();
        column = 0;
    };
    const int most_channels = kRunVectors * kernel_.lanes * sizeof(float) / sample_bytes_;
    for (int channel = first_group * group_inputs, channels; channel < end_channel; channel += channels) {
        const int offset_group = channel / offset_group_inputs;
        channels = std::min({end_channel - channel, (offset_group + 1) * offset_group_inputs - channel, most_channels});
        for (int tap = 0, points; tap < taps; tap += points) {
            if (column + channels > capacity) close_block();
            points = std::min(taps - tap, (capacity - column) / channels);
            runs_.push_back({offset_group * taps + tap, points, channel, channels, column});
            column += points * channels;
        }
    }
    close_block();
    band.end_block = blocks_.size();
    bands_.push_back(band);
}

// One output channel's weights for every column of its band's blocks.
std::vector<float> Layer::weight_row(const Band& band, int output, const float* weight) const {
    const int taps = shape_.kernel_height * shape_.kernel_width, group_inputs = shape_.in_channels / shape_.groups;
    const int first_input = output / (shape_.out_channels / shape_.groups) * group_inputs;
    std::vector<float> row;
    for (int index = band.first_block; index < band.end_block; ++index) {
        const Block& block = blocks_[index];
        const size_t start = row.size();
        row.resize(start + block.depth);
        for (const Run* run = &runs_[block.first_run]; run != runs_.data() + block.end_run; ++run)
            for (int i = 0; i < run->points * run->channels; ++i) {
                const int input = run->first_channel + i % run->channels - first_input;
                const int tap = run->first_point % taps + i / run->channels;
                if (input >= 0 && input < group_inputs)
                    row[start + run->column + i] = weight[(output * group_inputs + input) * taps + tap];
            }
    }
    return row;
}

// Rounds the row to whole levels, and records what undoes that.
void Layer::quantize(int output, std::vector<float>& row) {
    const double step = kernel_.narrow_sums ? narrow_step(row) : full_step(row);
    if (step == 0) return;
    for (float& weight : row) weight = std::nearbyint(weight / step);
    output_scales_[output] = step * quantization_.scale;
}

// A block's weights are ordered (panel, depth step, vector, word of the step, lane); a word is a float or four int8.
void Layer::pack(const Band& band, int output, const std::vector<float>& row) {
    const size_t lanes = kernel_.lanes, step_bytes = kernel_.depth_step * operand_bytes_;
    const size_t position = output - band.first_output, lane = position % lanes;
    const size_t in_panel = position % kernel_.panel_width, panel = position - in_panel;
    const size_t width = std::min<size_t>(kernel_.panel_width, band.width - panel);
    const float* weight = row.data();
    for (int index = band.first_block; index < band.end_block; ++index) {
        const size_t row_bytes = blocks_[index].depth * operand_bytes_;
        uint8_t* first = (uint8_t*)weights_.data() + blocks_[index].weights + panel * row_bytes +
                         (in_panel - lane) * step_bytes + lane * 4;
        if (int8_)
            weight_sums_[blocks_[index].weight_sums + position] = std::accumulate(weight, weight + row_bytes, 0.0f);
        for (size_t step = 0; step < row_bytes; step += step_bytes)
            for (size_t byte = 0; byte < step_bytes; byte += operand_bytes_, ++weight) {
                uint8_t* to = first + step * width + byte / 4 * 4 * lanes + byte % 4;
                if (int8_) *to = int8_t(*weight);
                else std::memcpy(to, weight, sizeof(float));
            }
    }
}

}  // namespace alight
