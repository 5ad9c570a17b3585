#pragma once

#include "checkpoint/checkpoint.hpp"

// The weights in a model's folder that were not chosen may be what a loader would take.
namespace loadproof {

// Refuses files that nothing marks as the model, if larger weights in any format lie among `names`.
[[nodiscard]] Result<void> check_not_outweighed(Source& source, std::span<const std::string> chosen,
                                                std::span<const std::string> names);

// The doubt, where a common loader that is given this folder would take other files, and more bytes.
[[nodiscard]] Result<std::optional<Warning>> doubt_of_preferred_weights(Source& source, const Checkpoint& checkpoint);

}  // namespace loadproof
