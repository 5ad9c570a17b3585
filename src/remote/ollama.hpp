#pragma once

#include "remote/http_client.hpp"
#include "remote/ollama_manifest.hpp"

namespace loadproof {

// The model's blob, with those beside it that Ollama loads too.
struct OllamaModel {
    Location location;
    std::vector<std::string> companions;
    OllamaSettings settings;
};

// In OLLAMA_MODELS, or else the user's store or the service's. Null where it is not there.
[[nodiscard]] Result<std::optional<OllamaModel>> locate_in_ollamas_store(const OllamaName& name);

[[nodiscard]] Result<OllamaModel> locate_in_ollamas_registry(const OllamaName& name, const HttpClient& client);

}  // namespace loadproof
