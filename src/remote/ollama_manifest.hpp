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
    std::string kind;  // The end of its media type, such as "projector".
};

struct OllamaManifest {
    std::vector<Blob> weights;  // The model comes first, and then its projectors, adapters and draft.
    std::optional<Blob> parameters;
};

// What Ollama launches a model by, beside its weights.
struct OllamaSettings {
    std::vector<std::string> kinds_of_companions;
    std::optional<Blob> parameters;  // Such as num_ctx. It lies beside the weights.
};

inline constexpr std::uint64_t most_manifest_bytes = std::uint64_t{4} << 20U;

[[nodiscard]] Result<OllamaManifest> read_ollama_manifest(File& manifest);

}  // namespace loadproof
