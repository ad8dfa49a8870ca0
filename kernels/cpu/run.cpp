// Shares one call between threads: first the rows of the input to stage, then the tiles of the output.
#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>

#include "crew.h"
#include "layer.h"

namespace alight {
namespace {

// Each calling thread keeps its largest workspace, so later calls neither allocate it nor fault its pages in.
uint8_t* workspace(size_t bytes) {
    thread_local std::vector<CacheLine> lines;
    const size_t count = divide_up(bytes, sizeof(CacheLine));
    if (lines.size() < count) lines = std::vector<CacheLine>(count);
    return (uint8_t*)lines.data();
}

// Hands out the numbers below `count`, each once. A thread starts on a stretch of its own, which keeps neighbouring
// pixels in one core's cache, and then helps with the others'.
class Queue {
public:
    Queue(size_t count, size_t threads) : count_(count), stretches_(threads) {}

    template <class Action>
    void drain(size_t thread, const Action& action) {
        const size_t threads = stretches_.size();
        for (size_t turn = 0; turn < threads; ++turn) {
            const size_t owner = (thread + turn) % threads;
            const size_t first = count_ * owner / threads, end = count_ * (owner + 1) / threads;
            for (size_t index; (index = first + stretches_[owner].taken++) < end;) action(index);
        }
    }

private:
    struct alignas(CacheLine) Stretch {
        std::atomic<size_t> taken{0};
    };

    const size_t count_;
    std::vector<Stretch> stretches_;
};

// Where the parts of one thread's Scratch lie.
class ScratchLayout {
public:
    ScratchLayout(size_t points, size_t strip_pixels, size_t band_width)
        : table_bytes_(round_up(kTilePixels * points * sizeof(uint32_t), kMaxVectorBytes) + kMaxVectorBytes),
          samples_bytes_(strip_pixels * kOperandRowBytes * sizeof(int16_t)),
          sums_bytes_(kTilePixels * band_width * sizeof(float)) {}

    size_t bytes() const { return 8 * table_bytes_ + samples_bytes_ + kOperandsBytes + sums_bytes_; }

    Scratch place(uint8_t* memory) const {
        auto take = [&](size_t bytes) { return std::exchange(memory, memory + bytes); };
        return {{(int32_t*)take(table_bytes_), (int32_t*)take(table_bytes_), (float*)take(table_bytes_),
                 (uint32_t*)take(table_bytes_), (uint32_t*)take(4 * table_bytes_)},
                (int16_t*)take(samples_bytes_), take(kOperandsBytes), (float*)take(sums_bytes_)};
    }

private:
    static constexpr size_t kOperandsBytes = kTilePixels * kOperandRowBytes;
    const size_t table_bytes_, samples_bytes_, sums_bytes_;
};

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
    const int points = shape.offset_groups * shape.kernel_height * shape.kernel_width;
    const size_t image_rows = shape.in_height + kBorder, rows = shape.batch * image_rows;

    // Tiles are made of strips, the pixels that are multiplied together, and come out even between the threads.
    const size_t pixels = out_height * out_width, strips = divide_up(pixels, kernel_.strip_pixels);
    const size_t fewest_tiles = divide_up(pixels, kTilePixels);
    const size_t threads = std::min<size_t>(threads_, shape.batch * fewest_tiles);
    const size_t image_tiles = std::min(round_up(fewest_tiles, divide_up(threads, shape.batch)), strips);
    auto tile_start = [&](size_t tile) { return std::min(strips * tile / image_tiles * kernel_.strip_pixels, pixels); };

    const ScratchLayout layout(points, kernel_.strip_pixels, bands_[0].width);
    const size_t staged_bytes = rows * (shape.in_width + kBorder) * shape.in_channels * sample_bytes_;
    uint8_t* memory = workspace(threads * layout.bytes() + staged_bytes + kMaxVectorBytes);

    const Job job{shape, out_height, out_width, points, tap_rows_.data(), tap_columns_.data(),
                  bands_.data(), int(bands_.size()), blocks_.data(), runs_.data(), (const uint8_t*)weights_.data(),
                  bias_.data(), quantization_, output_scales_.data(), weight_sums_.data(),
                  input, offset, mask, output, memory + threads * layout.bytes()};

    Queue row_queue(rows, threads), tile_queue(shape.batch * image_tiles, threads);
    std::atomic<size_t> staged_rows{0};
    in_parallel(threads, [&](size_t thread) {
        size_t own_rows = 0;
        row_queue.drain(thread, [&](size_t row) {
            kernel_.stage_row(job, row / image_rows, row % image_rows);
            ++own_rows;
        });
        staged_rows += own_rows;
        while (staged_rows < rows) std::this_thread::yield();

        const Scratch scratch = layout.place(memory + thread * layout.bytes());
        tile_queue.drain(thread, [&](size_t tile) {
            const size_t first = tile_start(tile % image_tiles), end = tile_start(tile % image_tiles + 1);
            kernel_.compute_tile(job, tile / image_tiles, first, end - first, scratch);
        });
    });
}

}  // namespace alight
