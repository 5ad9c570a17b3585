#pragma once

#include "io/source.hpp"

// With no index, nothing says which files a model should have. So any weights that are on their way may be the model.
namespace loadproof {

// Refuses the name that a browser or a download manager gives weights until they are whole.
[[nodiscard]] Result<void> check_not_downloading(std::string_view name);

// Refuses if the Hub's client is fetching weights for this folder, whether that is in its cache or a local folder.
[[nodiscard]] Result<void> check_hub_client_is_done(Source& source);

}  // namespace loadproof
