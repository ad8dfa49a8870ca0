// The CUDA driver's C interface, for the real cuda-bindings and pycuda to call. It is as strict as a GPU would be:
// work waits on its stream until that is synchronised, the GPU's addresses are not the processor's, each thread has its
// own stack of contexts, and a capture records without running. STANDIN_DISCRETE gives the GPU its own memory.
#include <dlfcn.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace {

enum { kOk = 0, kInvalidValue = 1, kInvalidContext = 201, kNotFound = 500, kCaptureInvalidated = 901 };
constexpr uint64_t kOnGpu = 1ull << 56;  // set in a GPU's address, so that the processor cannot use it

using Work = std::vector<std::function<void()>>;
struct Stream {
  Work waiting;
  Work* captured = nullptr;
  bool spoilt = false;
};

int primary;
thread_local std::vector<void*> contexts;
std::mutex guard;
std::map<void*, bool> visible;  // every allocation, and whether the GPU can reach it
std::map<std::string, long> counts;

void Count(const char* name, long step = 1) {
  std::lock_guard lock(guard);
  counts[name] += step;
}

void* Allocate(size_t size, bool reachable) {
  Count("allocations");
  Count("held");
  void* memory = std::memset(std::malloc(size), 0xff, size);
  std::lock_guard lock(guard);
  visible[memory] = reachable;
  return memory;
}

int Free(void* memory) {
  Count("held", -1);
  std::lock_guard lock(guard);
  if (!visible.erase(memory)) return kInvalidValue;
  std::free(memory);
  return kOk;
}

int Enqueue(Stream* stream, std::function<void()> work) {
  if (contexts.empty()) return kInvalidContext;
  if (!stream) return kInvalidValue;  // the default stream would stall all others
  (stream->captured ? *stream->captured : stream->waiting).push_back(std::move(work));
  return kOk;
}

}  // namespace

#define IN_CONTEXT \
  if (contexts.empty()) return kInvalidContext

extern "C" {

long standin_count(const char* name) { return Count(name, 0), counts[name]; }

// Null unless the GPU can reach it.
void* standin_resolve(uint64_t address) {
  std::lock_guard lock(guard);
  auto found = visible.find(reinterpret_cast<void*>(address ^ kOnGpu));
  return found != visible.end() && found->second ? found->first : nullptr;
}

int standin_in_context() { return !contexts.empty(); }

int standin_launch(Stream* stream, void (*kernel)()) {
  if (stream && stream->captured && std::getenv("STANDIN_UNCAPTURABLE")) return stream->spoilt = true;
  return Enqueue(stream, kernel);
}

int cuInit(unsigned) { return std::getenv("STANDIN_NO_GPU") ? 100 : kOk; }
int cuDriverGetVersion(int* version) { return *version = 13000, kOk; }
int cuGetErrorString(int, const char** text) { return *text = "refused by the stand-in", kOk; }
int cuDeviceGet(int* device, int ordinal) { return *device = ordinal, kOk; }
int cuDeviceGetName(char* name, int size, int) { return std::strncpy(name, "Stand-in GPU", size), kOk; }
int cuDeviceGetAttribute(int* value, int attribute, int) {
  const std::map<int, int> known{{18, !std::getenv("STANDIN_DISCRETE")}, {75, 8}, {76, 7}};
  return known.count(attribute) ? (*value = known.at(attribute), kOk) : kInvalidValue;
}
int cuDeviceComputeCapability(int* major, int* minor, int) { return *major = 8, *minor = 7, kOk; }
int cuDevicePrimaryCtxRetain(void** context, int) { return *context = &primary, kOk; }
int cuDevicePrimaryCtxRelease_v2(int) { return kOk; }
int cuCtxPushCurrent_v2(void* context) { return contexts.push_back(context), kOk; }
int cuCtxPopCurrent_v2(void** context) {
  IN_CONTEXT;
  if (context) *context = contexts.back();
  return contexts.pop_back(), kOk;
}

int cuMemAlloc_v2(uint64_t* address, size_t size) {
  IN_CONTEXT;
  return *address = reinterpret_cast<uint64_t>(Allocate(size, true)) | kOnGpu, kOk;
}
int cuMemHostAlloc(void** memory, size_t size, unsigned flags) {
  IN_CONTEXT;
  return *memory = Allocate(size, flags & 2), kOk;
}
int cuMemHostGetDevicePointer_v2(uint64_t* address, void* memory, unsigned) {
  IN_CONTEXT;
  return standin_resolve(*address = reinterpret_cast<uint64_t>(memory) | kOnGpu) ? kOk : kInvalidValue;
}
int cuMemFree_v2(uint64_t address) {
  IN_CONTEXT;
  return Free(reinterpret_cast<void*>(address ^ kOnGpu));
}
int cuMemFreeHost(void* memory) {
  IN_CONTEXT;
  return Free(memory);
}
int cuMemcpyHtoDAsync_v2(uint64_t to, const void* from, size_t size, Stream* stream) {
  return Enqueue(stream, [=] { Count("copies"), std::memcpy(standin_resolve(to), from, size); });
}
int cuMemcpyDtoHAsync_v2(void* to, uint64_t from, size_t size, Stream* stream) {
  return Enqueue(stream, [=] { Count("copies"), std::memcpy(to, standin_resolve(from), size); });
}

int cuStreamCreate(Stream** stream, unsigned) {
  IN_CONTEXT;
  return Count("held"), *stream = new Stream, kOk;
}
int cuStreamDestroy_v2(Stream* stream) { return Count("held", -1), delete stream, kOk; }
int cuStreamSynchronize(Stream* stream) {
  IN_CONTEXT;
  if (stream->captured) return kCaptureInvalidated;
  for (auto& work : stream->waiting) work();
  return stream->waiting.clear(), kOk;
}
int cuStreamBeginCapture_v2(Stream* stream, int mode) {
  IN_CONTEXT;
  if (mode == 0) return kInvalidValue;  // the global mode would break other threads' calls
  return stream->captured = new Work, stream->spoilt = false, kOk;
}
int cuStreamEndCapture(Stream* stream, Work** graph) {
  *graph = stream->captured, stream->captured = nullptr;
  return stream->spoilt ? (delete *graph, kCaptureInvalidated) : (Count("held"), kOk);
}
int cuGraphInstantiateWithFlags(Work** runnable, Work* graph, unsigned long long) {
  return Count("held"), *runnable = new Work(*graph), kOk;
}
int cuGraphLaunch(Work* runnable, Stream* stream) {
  Count("graph launches");
  return Enqueue(stream, [=] {
    for (auto& work : *runnable) work();
  });
}
int cuGraphDestroy(Work* graph) { return Count("held", -1), delete graph, kOk; }
int cuGraphExecDestroy(Work* runnable) { return cuGraphDestroy(runnable); }

int cuGetProcAddress_v2(const char* name, void** function, int, uint64_t, int* status) {
  static void* self = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  *function = dlsym(self, (std::string(name) + "_v2").c_str());
  if (!*function) *function = dlsym(self, name);
  if (status) *status = !*function;
  return *function ? kOk : kNotFound;
}

}  // extern "C"
