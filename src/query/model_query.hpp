#pragma once

#include "estimate/estimate.hpp"

namespace loadproof {

struct EstimatedModel {
    std::unique_ptr<Source> source;
    Estimate estimate;
};

// For any MODEL, local or not. Of the query, only what it says about servers is used.
[[nodiscard]] Result<Location> locate_anywhere(const std::string& model, const ModelQuery& query);

[[nodiscard]] Result<EstimatedModel> estimate_anywhere(const ModelQuery& query);

}  // namespace loadproof
