#include "crew.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace alight {
namespace {

// How long an idle helper polls before it sleeps: about what waking it costs, and too brief to starve a backend's pool.
constexpr std::chrono::microseconds kPollTime{100};

class Crew {
public:
    ~Crew() {
        announce([this] { dismissed_ = true; });
        for (std::thread& helper : helpers_) helper.join();
    }

    void run(size_t offers, const std::function<void(size_t)>& work) {
        try {
            while (helpers_.size() < offers) helpers_.emplace_back([this] { serve(); });
        } catch (const std::system_error&) {
            // The threads that did start take all the work.
        }
        work_ = &work;
        finished_ = 0;
        announce([&] { offers_ = offers; });
        work(0);
        const size_t taken = offers - offers_.exchange(0);
        while (finished_ < taken) std::this_thread::yield();
    }

private:
    template <class Change>
    void announce(const Change& change) {
        {
            const std::lock_guard<std::mutex> lock(mutex_);
            change();
        }
        changed_.notify_all();
    }

    void serve() {
        while (!dismissed_) {
            size_t offer = offers_;
            if (offer == 0) {
                await_offer();
            } else if (offers_.compare_exchange_strong(offer, offer - 1)) {
                (*work_)(offer);
                ++finished_;
            }
        }
    }

    void await_offer() {
        auto called = [this] { return offers_ > 0 || dismissed_; };
        const auto bedtime = std::chrono::steady_clock::now() + kPollTime;
        while (std::chrono::steady_clock::now() < bedtime) {
            if (called()) return;
            std::this_thread::yield();
        }
        std::unique_lock<std::mutex> lock(mutex_);
        changed_.wait(lock, called);
    }

    std::vector<std::thread> helpers_;
    std::mutex mutex_;
    std::condition_variable changed_;
    const std::function<void(size_t)>* work_ = nullptr;
    std::atomic<size_t> offers_{0}, finished_{0};
    std::atomic<bool> dismissed_{false};
};

thread_local std::unique_ptr<Crew> crew;

// A forked child has none of the helpers, so it abandons the crew rather than join them.
[[maybe_unused]] const int kForkHandler = pthread_atfork(nullptr, nullptr, [] { (void)crew.release(); });

}  // namespace

void in_parallel(size_t count, const std::function<void(size_t)>& work) {
    if (count == 1) return work(0);
    if (!crew) crew = std::make_unique<Crew>();
    crew->run(count - 1, work);
}

}  // namespace alight
