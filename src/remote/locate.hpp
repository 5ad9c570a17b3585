#pragma once

#include "estimate/estimate.hpp"
#include "remote/http_client.hpp"
#include "remote/hub_address.hpp"

namespace loadproof {

// A model as a user names it.
struct ModelQuery {
    std::string model;
    std::vector<std::string> companions;  // One that leads nowhere from here is taken to start from the model's folder.
    EstimateRequest request;              // Its file and companions follow from those.
    std::chrono::milliseconds http_timeout{10'000};
};

struct EstimatedModel {
    std::unique_ptr<Source> source;
    Estimate estimate;
};

// For any MODEL, local or not.
[[nodiscard]] Result<EstimatedModel> estimate_anywhere(const ModelQuery& query);

// Whether MODEL is hf:… or a URL.
[[nodiscard]] bool is_remote(std::string_view model);

[[nodiscard]] Result<Location> locate_remote(std::string_view model, const std::shared_ptr<Transport>& transport,
                                             const HubSettings& settings);
// Pins the revision to a commit, and lists that.
[[nodiscard]] Result<Location> locate_on_hub(const HubAddress& address, const HttpClient& client);
[[nodiscard]] Result<Location> locate_at(const Url& url, const HttpClient& client);

}  // namespace loadproof
