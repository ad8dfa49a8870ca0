// Runs the CPU kernel where Python cannot load it: under qemu or a sanitizer.
// With no argument it lists the instruction sets. Given one, it answers the request that cpu_paths.py writes.
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "../../kernels/deform_conv.h"

static void require(const char* error) {
    if (!error) return;
    std::fprintf(stderr, "%s\n", error);
    std::exit(1);
}

template <class T>
static std::vector<T> read(size_t count) {
    std::vector<T> values(count);
    if (count && std::fread(values.data(), sizeof(T), count, stdin) != count) require("the request is too short");
    return values;
}

// An absent tensor is empty, and its data() is null.
static std::vector<float> read_tensor() { return read<float>(read<int32_t>(1)[0]); }

int main(int argc, char** argv) {
    if (argc < 2) {
        for (int index = 0; const char* name = alight_deform_cpu_instruction_set(index); ++index) std::puts(name);
        return 0;
    }
    const auto shape = read<AlightDeformShape>(1)[0];
    const auto quantization = read<AlightQuantization>(1)[0];
    const auto threads = read<int32_t>(1)[0];
    const auto weight = read_tensor(), bias = read_tensor();
    const auto input = read_tensor(), offset = read_tensor(), mask = read_tensor();

    AlightDeformCpu* layer;
    require(alight_deform_cpu_create(&shape, weight.data(), bias.data(), quantization.scale ? &quantization : nullptr,
                                     argv[1], threads, &layer));
    int32_t height, width;
    require(alight_deform_cpu_output_size(layer, shape.in_height, shape.in_width, &height, &width));
    std::vector<float> output(size_t(shape.batch) * height * width * shape.out_channels);
    require(alight_deform_cpu_run(layer, shape.batch, shape.in_height, shape.in_width, input.data(), offset.data(),
                                  mask.data(), output.data()));
    alight_deform_cpu_destroy(layer);
    std::fwrite(output.data(), sizeof(float), output.size(), stdout);
}
