#pragma once

#include "engines/llama_server/launch.hpp"
#include "engines/llama_server/loaded_model.hpp"

namespace loadproof::llama_server {

// llama.cpp allocates each of these on its own, in every place that has a layer of that kind.
struct CacheBuffers {
    Tally full;
    Tally sliding;
    Tally state;
    Tally full_rotation;
    Tally sliding_rotation;

    CacheBuffers& operator+=(const CacheBuffers& other);
};

// For each of the model's layers, were it on a GPU or on the host.
[[nodiscard]] std::vector<CacheBuffers> cache_buffers_of(const LoadedModel& model, const Settings& settings,
                                                         bool is_on_a_gpu);

}  // namespace loadproof::llama_server
