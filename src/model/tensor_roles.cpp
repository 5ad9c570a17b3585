#include "model/tensor_roles.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace loadproof {
namespace {

bool has_any(std::string_view name, std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [name](std::string_view word) { return name.contains(word); });
}

}  // namespace

bool names_a_routed_expert(std::string_view tensor) {
    // Searching from the rare x is several times quicker, and most of a large model's names end here.
    if (const std::size_t x = tensor.find("xperts."); x != std::string_view::npos) {
        const std::string_view start = tensor.substr(0, x);
        if (start == "e" || start.ends_with(".e")) return true;
    }
    // Likewise, a search that starts with a dot would stop at every step of the name.
    if (tensor.contains("witch_mlp.") && tensor.contains(".switch_mlp.")) return true;
    return tensor.contains("oe.") &&
           has_any(tensor, {".block_sparse_moe.input_linear.", ".block_sparse_moe.output_linear.", ".moe.up_proj",
                            ".moe.gate_proj", ".moe.down_proj"});
}

bool names_an_ngram_table(std::string_view tensor) {
    return tensor.contains("ngram") && has_any(tensor, {"ngram_embedding.", "engram.embed"});
}

Role role_of(std::string_view tensor) {
    if (names_a_routed_expert(tensor)) return Role::experts;
    if (tensor.contains("norm")) return Role::other;
    if (tensor.contains("_exps.")) return Role::experts;
    if (tensor == "output.weight" || has_any(tensor, {"embed", "_embd", "lm_head", "wte.", "wpe."}))
        return Role::embeddings;
    return has_any(tensor, {"attn", "attention", "Attention"}) ? Role::attention : Role::other;
}

std::string_view name_of(Role role) {
    return std::to_array<std::string_view>({"embeddings", "attention", "experts", "other"})
        .at(std::to_underlying(role));
}

}  // namespace loadproof
