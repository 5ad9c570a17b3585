#pragma once

#include <chrono>
#include <functional>

#include "core/result.hpp"
#include "remote/url.hpp"

namespace loadproof {

// What huggingface_hub would take from the environment.
struct HubSettings {
    Url endpoint;
    std::string token;  // Sent to the endpoint's own origin, and nowhere else.
    bool is_offline = false;
    std::string cache_folder;
    std::chrono::milliseconds timeout{10'000};
    std::function<void(const std::string&)> announce_wait;  // May be empty.

    [[nodiscard]] static Result<HubSettings> from_environment();
};

}  // namespace loadproof
