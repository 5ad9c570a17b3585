// Ollama's names, and the manifests that list a model's blobs.
#pragma once

#include "io/source.hpp"

namespace loadproof {

inline constexpr std::string_view ollama_prefix = "ollama:";

// [[[scheme://]host/]namespace/]model[:tag]
struct OllamaName {
    std::string typed;
    std::string scheme = "https";
    std::string host = "registry.ollama.ai";
    std::string owner = "library";
    std::string model;
    std::string tag = "latest";

    [[nodiscard]] static Result<OllamaName> parse(std::string_view typed);
};

struct Blob {
    std::string file;  // "sha256-" and its digest, as in the store.
    std::uint64_t size = 0;
};

inline constexpr std::uint64_t most_manifest_bytes = std::uint64_t{4} << 20U;

// The model comes first, and then its projectors and adapters.
[[nodiscard]] Result<std::vector<Blob>> blobs_in(File& manifest);

}  // namespace loadproof
