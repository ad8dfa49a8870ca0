// Helper threads. Each calling thread has its own, so callers never wait for each other.
#pragma once

#include <cstddef>
#include <functional>

namespace alight {

// Calls work(0) here and offers work(1) to work(count - 1) to helpers. Once work(0) returns it withdraws the offers
// that none has taken, so the calls must draw on one supply of work.
void in_parallel(size_t count, const std::function<void(size_t)>& work);

}  // namespace alight
