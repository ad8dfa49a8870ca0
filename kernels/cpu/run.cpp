// Shares one call between threads: first the rows of the input to stage, then the tiles of the output.
#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>

#include "layer.h"

namespace alight {
namespace {

constexpr size_t kRowsPerTurn = 8;

// Each calling thread keeps its largest workspace, so later calls neither allocate it nor fault its pages in.
uint8_t* workspace(size_t bytes) {
    thread_local std::vector<CacheLine> lines;
    const size_t count = divide_up(bytes, sizeof(CacheLine));
    if (lines.size() < count) lines = std::vector<CacheLine>(count);
    return (uint8_t*)lines.data();
}

// Calls work(0) here and work(1) to work(count - 1) on threads of their own, or on as many as the system grants.
// No thread outlives the call, so none spins against a backend's pool, and forking is safe.
template <class Work>
void in_parallel(size_t count, const Work& work) {
    std::vector<std::thread> threads;
    try {
        for (size_t index = 1; index < count; ++index) threads.emplace_back(work, index);
    } catch (const std::exception&) {
        // The threads that did start take all the work.
    }
    work(0);
    for (std::thread& thread : threads) thread.join();
}

}  // namespace

AlightDeformShape Layer::shape_for(int batch, int in_height, int in_width) const {
    AlightDeformShape shape = shape_;
    shape.batch = batch;
    shape.in_height = in_height;
    shape.in_width = in_width;
    return shape;
}

void Layer::run(const AlightDeformShape& shape, const float* input, const float* offset, const float* mask,
                float* output) const {
    const int out_height = alight_deform_out_height(&shape), out_width = alight_deform_out_width(&shape);
    const size_t image_rows = shape.in_height + kBorder, rows = shape.batch * image_rows;
    const size_t image_tiles = divide_up(out_height * out_width, kTilePixels), tiles = shape.batch * image_tiles;
    const size_t threads = std::min<size_t>(threads_, tiles);

    const size_t samples_bytes = kernel_.lanes * kOperandRowBytes * sizeof(int16_t);
    const size_t operands_bytes = kTilePixels * kOperandRowBytes;
    const size_t sums_bytes = kTilePixels * round_up(bands_[0].outputs, kernel_.panel_width) * sizeof(float);
    const size_t scratch_bytes = samples_bytes + operands_bytes + sums_bytes;
    const size_t sample_bytes = int8_ ? sizeof(int16_t) : sizeof(float);
    const size_t staged_bytes = rows * (shape.in_width + kBorder) * shape.in_channels * sample_bytes;
    uint8_t* memory = workspace(threads * scratch_bytes + staged_bytes + kMaxVectorBytes);

    const Job job{shape, out_height, out_width,
                  bands_.data(), int(bands_.size()), blocks_.data(), runs_.data(), (const uint8_t*)weights_.data(),
                  bias_.data(), quantization_, output_scales_.data(), weight_sums_.data(),
                  input, offset, mask, output, memory + threads * scratch_bytes};

    std::atomic<size_t> next_row{0}, staged_rows{0}, next_tile{0};
    in_parallel(threads, [&](size_t thread) {
        for (size_t first; (first = next_row.fetch_add(kRowsPerTurn)) < rows;) {
            const size_t end = std::min(first + kRowsPerTurn, rows);
            for (size_t row = first; row < end; ++row) kernel_.stage_row(job, row / image_rows, row % image_rows);
            staged_rows += end - first;
        }
        while (staged_rows < rows) std::this_thread::yield();

        uint8_t* own = memory + thread * scratch_bytes;
        const Scratch scratch{own, own + samples_bytes, (float*)(own + samples_bytes + operands_bytes)};
        for (size_t tile; (tile = next_tile++) < tiles;)
            kernel_.compute_tile(job, tile / image_tiles, tile % image_tiles * kTilePixels, scratch);
    });
}

}  // namespace alight
