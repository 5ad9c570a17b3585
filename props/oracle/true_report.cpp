#include "oracle/true_report.hpp"

#include <algorithm>

#include "case/model_facts.hpp"
#include "oracle/truth.hpp"

namespace loadproof::cases {
namespace {

bool is_in_plain_sight(const Shard& stray) {
    const bool is_hidden = stray.path.starts_with('.') || base_name(stray).starts_with('.');
    return !is_hidden && stray.path.ends_with(".safetensors") && std::ranges::count(stray.path, '/') <= 1;
}

void add_warnings(TrueWarnings& warnings, const SafetensorsModel& model, const Request& request, const Image& image) {
    const bool is_indexed = model.index == Index::weight_map;
    if (model.packaging == Packaging::pipeline || model.variant != Variant::none)
        warnings.allowed.insert("files_left_out");
    if (request.variant) return;
    if (model.variant != Variant::none)
        warnings.due.insert(is_indexed || request.default_variant ? "files_left_out" : "several_variants");
    const Circumstances& circumstances = model.circumstances;
    if (circumstances.neighbour >= Neighbour::copy || circumstances.signpost != Signpost::none)
        warnings.due.insert("files_left_out");

    if ((is_indexed || request.named == Named::usual) && std::ranges::any_of(model.strays, is_in_plain_sight)) {
        warnings.due.insert("files_left_out");
    }
    if (std::ranges::count(model.shards, Storage::lfs_pointer, &Shard::storage) > 0)
        warnings.due.insert("lfs_pointers");
    if (!is_indexed || request.sizes_only) return;

    for (const Shard& shard : model.shards) {
        if (std::ranges::count(shard.tensors, Listing::unlisted, &Tensor::listing) > 0)
            warnings.due.insert("stale_tensors");
    }
    if (model.total_size == TotalSize::too_large ||
        (model.total_size == TotalSize::too_small && image.indexed_bytes > 0)) {
        warnings.due.insert("total_size_disagrees");
    }
}

void add_warnings(TrueWarnings& warnings, const GgufModel& model, const Request& request, const Image& image) {
    const bool has_uncounted_files = (model.projector_beside && !request.with_companion) || model.helpers_beside;
    if (has_uncounted_files && request.named == Named::folder) warnings.due.insert("files_left_out");
    if (request.sizes_only) return;
    if (model.no_tensors) warnings.due.insert("no_tensors");
    if (model.big_endian) warnings.due.insert("big_endian");
    if (model.repeated_key) warnings.due.insert("repeated_key");
    const bool has_an_empty_part = model.empty_first_part || image.tensor_count < model.parts;
    if (!model.last_padding && has_an_empty_part) warnings.allowed.insert("no_padding");
}

}  // namespace

TrueWarnings true_doubts(const Case& example) {
    TrueWarnings doubts;
    // These cases have tensors that are numbered, but not with their configs' layers in mind.
    const bool has_odd_layers = example.body() == nullptr && (example.decoder || example.stored_experts() != nullptr);
    if (has_odd_layers) doubts.allowed.insert("layers_missing");
    if (const StoredExperts* experts = example.stored_experts()) {
        if (experts->format == StoredFormat::bf16 || experts->quant_file) doubts.allowed.insert("widened_at_load");
        if (example.request.bank_format && !sized_format(example)) doubts.due.insert("widened_at_load");
    }
    if (example.safetensors() == nullptr) return doubts;

    const auto& [neighbour, signpost, loading, stack] = example.safetensors()->circumstances;
    if (neighbour == Neighbour::preferred_file) doubts.due.insert("other_weights_preferred");
    if (loading == Loading::adapter) doubts.due.insert("adapter_alone");
    if (loading == Loading::dequantised) doubts.due.insert("widened_at_load");
    if (loading == Loading::other_engine && !example.request.cache->stated_bytes)
        doubts.due.insert("cache_of_another_engine");
    if (stack && stack->missing && loading != Loading::adapter) doubts.due.insert("layers_missing");
    return doubts;
}

TrueWarnings true_warnings(const Case& example, const Image& image) {
    TrueWarnings warnings = true_doubts(example);
    if (example.request.named == Named::link) warnings.allowed.insert("files_left_out");  // The link itself.
    if (true_banks_status(example) == "unsized") warnings.due.insert("banks_unsized");
    if (example.safetensors() != nullptr) add_warnings(warnings, *example.safetensors(), example.request, image);
    if (example.gguf() != nullptr) add_warnings(warnings, *example.gguf(), example.request, image);
    return warnings;
}

std::optional<std::string> damaged_file(const Case& example) {
    const Damage& damage = *example.damage;
    switch (damage.facts().scope) {
        case Scope::index: return packaged_path(example, std::string(index_name));
        case Scope::shard:
            if (damage.kind == DamageKind::file_name_not_a_string)
                return packaged_path(example, std::string(index_name));
            if (damage.facts().refusal == "unsafe_path") return std::nullopt;
            return packaged_path(example, example.safetensors()->shards[damage.target].path);
        case Scope::part: return part_name(*example.gguf(), damage.target);
        case Scope::table:
        case Scope::entry: return std::string(table_name);
        default: return std::nullopt;
    }
}

}  // namespace loadproof::cases
