#include <algorithm>

#include "case/model_facts.hpp"
#include "case_file/validity.hpp"
#include "oracle/truth.hpp"

namespace loadproof::cases {
namespace {

bool is_met(Needs needs, const Case& example, std::uint64_t target) {
    const SafetensorsModel* safetensors = example.safetensors();
    const bool is_indexed = safetensors != nullptr && safetensors->index == Index::weight_map;
    switch (needs) {
        case Needs::nothing: return true;
        case Needs::index: return is_indexed;
        case Needs::two_indexed_shards: return is_indexed && safetensors->shards.size() > 1;
        case Needs::no_index: return !is_indexed;
        case Needs::numbered_set:  // Nothing shows that a set once had a shard 0.
            return !is_indexed && safetensors->shards.size() > 1 && numbering_of(safetensors->shards) &&
                   numbering_of(safetensors->shards)->first + target > 0;
        case Needs::sizes_only:
            return is_indexed && example.request.sizes_only &&
                   std::ranges::any_of(safetensors->shards, [](auto& s) { return s.storage != Storage::lfs_pointer; });
        case Needs::stored_experts: return sized_format(example).has_value();
        case Needs::separate_gates:
            return sized_format(example) && !safetensors->experts->ungated && !safetensors->experts->stacked;
        case Needs::hub_cache: return safetensors->packaging == Packaging::hub_cache;
        case Needs::pipeline: return safetensors->packaging == Packaging::pipeline;
        case Needs::unmarked_files: return has_unmarked_files(*safetensors) && !safetensors->experts;
        case Needs::unindexed_hub_cache: return !is_indexed && safetensors->packaging == Packaging::hub_cache;
        case Needs::split: return example.gguf()->parts > 1;
        case Needs::experts: return !bank_layers(example).empty();
        case Needs::known_gates:
            return !bank_layers(example).empty() && is_gated(*example.geometry()) &&
                   example.gguf()->architecture == Architecture::known &&
                   std::ranges::none_of(example.geometry()->layers, &Layer::fused);
        case Needs::two_gated_layers: return is_gated(*example.geometry()) && example.geometry()->layers.size() > 1;
    }
    return false;
}

}  // namespace

Validity check_damage(const Case& example, const Damage& damage) {
    const DamageFacts& facts = damage.facts();
    REQUIRE(damage.target < target_count(example, facts.scope), "the damage suits the format, and its target exists");
    REQUIRE(is_met(facts.needs, example, damage.target), "the model has what the damage needs");
    REQUIRE(facts.scope != Scope::block || std::ranges::count(bank_layers(example), damage.target) == 1,
            "a damaged block has banks");
    REQUIRE(facts.shows != Shows::in_header || !example.request.sizes_only, "sizes_only cannot see this damage");
    REQUIRE(example.request.named == (damage.kind == DamageKind::two_models_in_folder ? Named::folder : Named::usual),
            "a damaged model is named in the usual way, and two models by their folder");
    REQUIRE(!example.request.bank_format && !example.request.with_companion &&
                (example.safetensors() == nullptr || example.safetensors()->variant == Variant::none),
            "a damaged model has no variant, companion or stated bank format");
    if (damage.kind == DamageKind::local_folder_downloading)
        REQUIRE(example.safetensors()->packaging != Packaging::pipeline,
                "the Hub's client keeps its notes above a component");
    if (const StoredExperts* experts = example.stored_experts())
        REQUIRE(!experts->sliced_by_rank, "a damaged model's experts are not sliced by rank");
    REQUIRE(damage.kind != DamageKind::entry_partial_block || example.geometry()->intermediate % 256 != 0,
            "a partial block needs an intermediate size that 256 does not divide");
    REQUIRE(!example.launch && bulk_bytes(example) < ordinary_bytes,
            "a damaged case has no launch, and ordinary sizes");
    return {};
}

}  // namespace loadproof::cases
