// From MODEL, in any of the ways that people name one, to its files.
#pragma once

#include "query/model_query.hpp"
#include "remote/ollama_manifest.hpp"

namespace loadproof {

struct NamedModel {
    Location location;
    std::vector<std::string> companions;  // Files in its source that the name stands for too.
    std::string unused_projector;
    OllamaSettings ollama;
};

[[nodiscard]] Result<NamedModel> locate_by_name(const std::string& model, const ModelQuery& query);

// Those that its name stands for, and then those that the query adds.
[[nodiscard]] Result<std::vector<Companion>> companions_of(const NamedModel& model, const ModelQuery& query);

// Of its weights, from the names of its files where those are enough.
[[nodiscard]] Result<Format> format_of_model(const ModelQuery& query);

// What --variant takes for every one of them.
inline constexpr std::string_view all_variants = "all";

struct Variant {
    std::string name;
    ModelQuery query;
};

// Each quantisation of a GGUF model, or each variant of one in safetensors.
[[nodiscard]] Result<std::vector<Variant>> variants_of(const ModelQuery& query);

}  // namespace loadproof
