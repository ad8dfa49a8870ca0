// Runs a grid's threads as fibres.
#include <sanitizer/asan_interface.h>
#include <ucontext.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "cuda_runtime.h"

dim3 threadIdx, blockIdx, blockDim;

namespace alight {
alignas(128) unsigned char shared_memory[48 * 1024];
}

namespace {

constexpr unsigned kMaxThreads = 1024, kWarpSize = 32;
constexpr int kFinished = -1;

struct Fibre {
    ucontext_t context;
    int barrier;  // the line that it waits on, or kFinished
    uintptr_t warp_operations;
    char stack[32 * 1024];
};

Fibre fibres[kMaxThreads];
ucontext_t scheduler;
const std::function<void()>* thread_body;

// Unlike swapcontext, this is not intercepted by AddressSanitizer, which would warn and clear its view of the stack.
void switch_context(ucontext_t& from, const ucontext_t& to) {
    volatile bool resumed = false;
    getcontext(&from);
    if (resumed) return;
    resumed = true;
    setcontext(&to);
}

void start_fibre(Fibre& fibre) {
    getcontext(&fibre.context);
    fibre.context.uc_stack = {fibre.stack, 0, sizeof fibre.stack};
    fibre.context.uc_link = &scheduler;
    fibre.warp_operations = 0;
    makecontext(&fibre.context, [] { (*thread_body)(), fibres[threadIdx.x].barrier = kFinished; }, 0);
}

void run_block(size_t shared_bytes) {
    std::memset(alight::shared_memory, 0xFF, shared_bytes);  // NaN in every float type
    std::for_each(fibres, fibres + blockDim.x, start_fibre);
    const bool backwards = blockIdx.x % 2;  // a race can hide in one order
    do {
        for (unsigned turn = 0; turn < blockDim.x; ++turn) {
            threadIdx.x = backwards ? blockDim.x - 1 - turn : turn;
            switch_context(scheduler, fibres[threadIdx.x].context);
        }
        for (unsigned i = 0; i < blockDim.x; ++i) {
            emulation::require(fibres[i].barrier == fibres[0].barrier, "a block's threads reach the same barrier");
            emulation::require(fibres[i].warp_operations == fibres[i - i % kWarpSize].warp_operations,
                               "a warp's lanes make the same matrix operations");
        }
    } while (fibres[0].barrier != kFinished);
}

}  // namespace

void __syncthreads(int line) {
    static const char* const skipped = std::getenv("ALIGHT_EMULATION_SKIP_BARRIER");
    if (skipped && std::atoi(skipped) == line) return;
    fibres[threadIdx.x].barrier = line;
    switch_context(fibres[threadIdx.x].context, scheduler);
}

void emulation::require(bool condition, const char* rule) {
    if (condition) return;
    std::fprintf(stderr, "CUDA requires that %s\n", rule);
    std::abort();
}

void emulation::note_warp_operation(uintptr_t operand) {
    uintptr_t& notes = fibres[threadIdx.x].warp_operations;
    notes = notes * 31 + operand;
}

cudaError_t emulation::launch(const cudaLaunchConfig_t& config, const std::function<void()>& thread) {
    const size_t shared_bytes = config.dynamicSmemBytes;
    if (config.gridDim.x == 0 || config.blockDim.x == 0 || config.blockDim.x > kMaxThreads ||
        shared_bytes > sizeof alight::shared_memory)
        return cudaErrorInvalidConfiguration;

    ASAN_POISON_MEMORY_REGION(alight::shared_memory, sizeof alight::shared_memory);
    ASAN_UNPOISON_MEMORY_REGION(alight::shared_memory, shared_bytes);
    thread_body = &thread;
    blockDim = config.blockDim;
    for (blockIdx.x = 0; blockIdx.x < config.gridDim.x; ++blockIdx.x) run_block(shared_bytes);
    return cudaSuccess;
}
