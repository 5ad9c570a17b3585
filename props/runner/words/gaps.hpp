// Reasons for which a run with no finding still proves too little.
#pragma once

#include "runner/campaign.hpp"

namespace loadproof::runner {

[[nodiscard]] std::vector<std::string> gaps_in_the_list(std::span<const KnownResult> known, bool ran_every_property);

// The results are in the order of their properties.
[[nodiscard]] std::vector<std::string> gaps_of_silence(std::span<const Property> properties,
                                                       std::span<const PropertyResult> results);

}  // namespace loadproof::runner
