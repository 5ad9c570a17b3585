// From MODEL, in any of the ways that people name one, to its files.
#pragma once

#include "query/model_query.hpp"

namespace loadproof {

struct NamedModel {
    Location location;
    std::vector<std::string> companions;  // Files in its source that the name stands for too.
};

[[nodiscard]] Result<NamedModel> locate_by_name(const std::string& model, const ModelQuery& query);

// What --variant takes for every one of them.
inline constexpr std::string_view all_variants = "all";

struct Variant {
    std::string name;
    ModelQuery query;
};

// Each quantisation of a GGUF model, or each variant of one in safetensors.
[[nodiscard]] Result<std::vector<Variant>> variants_of(const ModelQuery& query);

}  // namespace loadproof
