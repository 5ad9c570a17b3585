#pragma once

#include <optional>

#include "checkpoint/checkpoint.hpp"
#include "io/source.hpp"

// Whether the files that were chosen are the model: not a part of it, a copy, or what a loader would pass over.
namespace loadproof {

// For safetensors with no index. A second copy of the model is left out where the other is plainly the model, and
// refused where neither is. Variants, and the slices of several ranks, all count.
[[nodiscard]] Result<void> leave_out_copies(Checkpoint& checkpoint);

// Refuses the name that a browser or a download manager gives weights until they are whole.
[[nodiscard]] Result<void> check_not_downloading(std::string_view name);

// Refuses if the Hub's client is fetching weights for this folder, whether that is in its cache or a local folder.
[[nodiscard]] Result<void> check_hub_client_is_done(Source& source);

// Refuses files that nothing marks as the model, if larger weights in any format lie among `names`.
[[nodiscard]] Result<void> check_not_outweighed(Source& source, std::span<const std::string> chosen,
                                                std::span<const std::string> names);

// The doubt, where a common loader that is given this folder would take other files, and more bytes.
[[nodiscard]] Result<std::optional<Warning>> doubt_of_preferred_weights(Source& source, const Checkpoint& checkpoint);

// Names the weight files in the folder and its subfolders, one level down, that are no part of the model. It is only a
// courtesy, so a folder that cannot be listed is passed over.
[[nodiscard]] std::optional<Warning> warn_of_files_left_out(Source& source, std::span<const std::string_view> counted);

}  // namespace loadproof
