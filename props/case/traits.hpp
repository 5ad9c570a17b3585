#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "case/case.hpp"

namespace loadproof::cases {

// Each is something that the plainest checkpoint lacks. Users store these names: add, but never rename.
// clang-format off
#define LOADPROOF_FEATURES(X)                                                                                         \
    X(on_disk) X(large_file) X(near_limit) X(sizes_only) X(named_folder) X(named_index) X(named_last_file)            \
    X(reordered) X(byte_order_mark)                                                                                   \
    /* safetensors */                                                                                                 \
    X(several_files) X(several_tensors) X(many_shards) X(large_index) X(subfolder) X(only_subfolders)                 \
    X(same_base_name) X(case_twins) X(respelled) X(non_ascii) X(odd_characters) X(hidden_name) X(other_extension)     \
    X(escapes) X(crlf) X(link) X(link_chain) X(lfs_pointer) X(unindexed_file) X(unindexed_in_subfolder)               \
    X(macos_twin) X(no_index) X(no_weight_map) X(numbered) X(numbered_from_zero) X(no_total_size)                     \
    X(stale_total_size) X(odd_total_size) X(repeated_entry) X(stale_tensor) X(header_padding) X(header_metadata)      \
    X(scalar) X(empty_tensor) X(expert_names)                                                                         \
    X(odd_numbering) X(variant_beside) X(variant_chosen) X(with_companion) X(hub_cache) X(pipeline)                   \
    /* whether it is the whole model */                                                                               \
    X(other_formats_beside) X(download_beside) X(copy_beside) X(consolidated_beside) X(preferred_file_beside)         \
    X(transformers_weights) X(modules) X(component_index) X(adapter) X(dequantised) X(other_engine) X(layer_stack)    \
    X(layer_missing) X(other_layer_names) X(shared_layers) X(vision_tower) X(named_link) X(default_variant)           \
    /* experts in safetensors */                                                                                      \
    X(stored_experts) X(experts_fp8_block) X(experts_q4_0) X(experts_nvfp4) X(experts_mxfp4) X(experts_ds_fp4)        \
    X(experts_awq) X(partial_blocks) X(transposed) X(short_expert_names) X(nested_config) X(quant_file)               \
    X(config_infinity) X(misleading_dtype) X(large_config) X(no_config) X(bank_format)                                \
    X(mixed_precision) X(flat_stack) X(sliced_by_rank)                                                                \
    /* expert geometry */                                                                                             \
    X(several_layers) X(several_experts) X(mixed_layers) X(gate_unlike_up) X(unaligned_payload) X(ungated)            \
    X(compact_layout)                                                                                                 \
    /* GGUF */                                                                                                        \
    X(fused) X(dense_model) X(leading_dense) X(interleaved_dense) X(mtp) X(latent) X(expert_biases)                   \
    X(shared_experts) X(legacy_experts) X(novel_architecture) X(no_architecture) X(split) X(empty_first_part)         \
    X(other_alignment) X(version_2) X(big_endian) X(no_last_padding) X(vocabulary) X(odd_keys) X(repeated_key)        \
    X(projector_beside) X(dense_weights) X(helpers_beside) X(no_tensors)                                              \
    X(odd_part_names)                                                                                                 \
    /* tables */                                                                                                      \
    X(type_ids) X(lower_case_types)                                                                                   \
    /* caches */                                                                                                      \
    X(cache) X(grouped_heads) X(per_layer_heads) X(stated_head_length) X(sliding_window) X(mla) X(recurrent_state)    \
    X(uncached_tail) X(several_sequences) X(quantised_cache) X(kv_unified) X(swa_full) X(trained_context)             \
    X(draft_model) X(stated_cache) X(rejected_cache) X(unproven_architecture) X(missing_cache_key) X(odd_cache_type)  \
    X(listed_layers) X(indexer) X(ollama_name) X(per_layer_config) X(params_json) X(no_heads)                         \
    /* whole models */                                                                                                \
    X(whole_model) X(tied_output) X(tokenizer) X(remote_code)                                                         \
    /* launches */                                                                                                    \
    X(host_banks) X(pin_budget) X(partly_pinned) X(slots) X(staging) X(limit) X(unified) X(no_device)                 \
    X(unknown_memory) X(large_pages) X(exact_fit) X(denied) X(pinning_past_reserve)                                   \
    /* leftovers of other frameworks */                                                                               \
    X(pickle_copy_beside) X(optimizer_beside)                                                                         \
    /* extremes */                                                                                                    \
    X(space_in_folder) X(quote_in_folder) X(punctuated_folder) X(foreign_folder) X(dotted_folder) X(long_folder)      \
    X(no_suffix) X(odd_file_name) X(long_path) X(deep_folders) X(long_name) X(high_rank) X(hundreds_of_files)         \
    X(terabytes) X(huge_index) X(huge_header) X(header_at_an_edge) X(many_layers) X(many_experts) X(wide_matrix)      \
    X(huge_vocabulary) X(many_keys) X(null_metadata) X(misleading_name) X(packed_rows) X(linked_parts) X(was_merged)  \
    X(parts_aligned_apart) X(byte_tokens) X(lookalike_keys)                                                           \
    /* serving, which comes last */                                                                                   \
    X(stated_key_type) X(stated_value_type) X(unlike_cache_types) X(f32_or_bf16_cache) X(other_ubatch)                \
    X(padded_context) X(long_context) X(short_of_trained) X(mtp_drafts) X(several_gpus) X(half_the_cache)             \
    X(half_the_need) X(under_a_reserve) X(no_memory) X(small_card) X(stranded_memory)
// clang-format on

enum class Feature : std::uint8_t {
#define LOADPROOF_ENUMERATOR(name) name,
    LOADPROOF_FEATURES(LOADPROOF_ENUMERATOR)
#undef LOADPROOF_ENUMERATOR
};

// Everything that is counted about a case: its features, its damage and its types, each under one name.
struct Trait {
    enum class Kind : std::uint8_t { feature, damage, type };

    std::string name;
    Kind kind;
    bool can_be_a_cause;  // False for what only describes a case, such as the plainest type.
    std::string meaning;  // A clause that can follow "when".
};

using Traits = std::bitset<448>;

[[nodiscard]] const std::vector<Trait>& all_traits();
[[nodiscard]] std::optional<std::size_t> trait_named(std::string_view name);
[[nodiscard]] std::size_t trait_of(Feature feature);
[[nodiscard]] std::size_t trait_of(DamageKind damage);
[[nodiscard]] std::size_t trait_of_dtype(std::string_view name);
[[nodiscard]] std::size_t trait_of_ggml_type(std::string_view name);

[[nodiscard]] Traits all_damage_traits();

// Those that come with being a whole model, or the plainest one.
[[nodiscard]] Traits traits_of_any_whole_model();

// Those that only a case with a `serving` can have.
[[nodiscard]] Traits all_serving_traits();

template <class Kind>
[[nodiscard]] Traits traits_from(std::initializer_list<Kind> kinds) {
    Traits traits;
    for (const Kind kind : kinds) traits.set(trait_of(kind));
    return traits;
}

// Those that can be a cause. Of a case that has been shrunk, they are what its failure needs.
[[nodiscard]] Traits causes_among(Traits traits);

[[nodiscard]] std::vector<std::string> names_of(const Traits& traits);

}  // namespace loadproof::cases
