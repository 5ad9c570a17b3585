#pragma once

#include "engines/banks/stored_experts.hpp"
#include "formats/model_config.hpp"

namespace loadproof {

// The one format that all these experts are stored in. The error says why there is none.
using Detected = std::expected<BankFormat, std::string>;

// The names and dtypes decide. The configs settle what those leave open.
[[nodiscard]] Result<Detected> detect_format(const StoredExperts& experts, const ModelConfig& config, Source& source);

}  // namespace loadproof
