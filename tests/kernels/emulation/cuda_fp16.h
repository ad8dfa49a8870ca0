// Stands in for CUDA's half type with the compiler's own.
#pragma once

#ifdef __aarch64__
using __half = __fp16;
#else
using __half = _Float16;
#endif
