#pragma once

#include <chrono>
#include <functional>

#include "estimate/estimate.hpp"

namespace loadproof {

// A model as a user names it.
struct ModelQuery {
    std::string model;
    std::vector<std::string> companions;  // One that leads nowhere from here is taken to start from the model's folder.
    EstimateRequest request;              // Its file and companions follow from those.
    std::optional<std::chrono::milliseconds> http_timeout;
    std::function<void(const std::string&)> announce_wait;  // Told why a server is waited for, if it is not empty.
};

struct EstimatedModel {
    std::unique_ptr<Source> source;
    Estimate estimate;

    // The one that the estimate's paths start from. Empty for a remote model.
    [[nodiscard]] std::string local_folder() const;
    // The same for a remote model, however its name was typed. Empty for a local one.
    [[nodiscard]] std::string remote_folder() const;
};

// For any MODEL, local or not. Of the query, only what it says about servers is used.
[[nodiscard]] Result<Location> locate_anywhere(const std::string& model, const ModelQuery& query);

[[nodiscard]] Result<EstimatedModel> estimate_anywhere(const ModelQuery& query);

}  // namespace loadproof
