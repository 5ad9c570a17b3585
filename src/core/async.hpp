#pragma once

#include <future>

namespace loadproof {

// From here on, a second thread saves more than it costs.
inline constexpr std::size_t tensors_worth_a_thread = 10'000;

// Starts work on another thread if that is worth it and one can be had. Otherwise `get` does it.
template <class Work>
[[nodiscard]] auto start_async(bool is_worth_a_thread, Work work) {
    return std::async(is_worth_a_thread ? std::launch::async | std::launch::deferred : std::launch::deferred,
                      std::move(work));
}

}  // namespace loadproof
