#include <algorithm>

#include "case/model_facts.hpp"
#include "case_file/validity.hpp"

namespace loadproof::cases {
namespace {

Validity check_neighbour(Neighbour neighbour, const SafetensorsModel& model, const Request& request) {
    if (neighbour == Neighbour::none) return {};
    const bool is_indexed = model.index == Index::weight_map;
    REQUIRE(is_indexed || numbering_of(model.shards), "an index or their numbers show which files are the model");
    REQUIRE(model.circumstances.signpost == Signpost::none, "a signpost has a neighbour of its own");
    if (neighbour <= Neighbour::optimizer) return {};

    const bool needs_an_index = neighbour == Neighbour::download || neighbour == Neighbour::preferred_file;
    REQUIRE(is_indexed == needs_an_index,
            "a download or a preferred file lies beside an index, and a copy beside none");
    REQUIRE(neighbour != Neighbour::copy || !request.sizes_only, "only headers show a copy");
    return {};
}

Validity check_stack(const LayerStack& stack, const SafetensorsModel& model, const Request& request) {
    REQUIRE(stack.layers >= 2 && stack.layers <= 1000, "a stack has 2 to 1,000 layers");
    REQUIRE(stack.missing.value_or(0) < stack.layers, "a missing layer is one of the stack's");
    REQUIRE(!stack.missing || stack.names != LayerNames::albert, "no shared layer is missing");
    REQUIRE(!request.sizes_only || model.index == Index::weight_map, "a header or an index names a stack's tensors");
    for (const Shard& shard : model.shards) {
        for (const Tensor& tensor : shard.tensors) {
            const std::string_view name = tensor.name;
            const bool is_the_generators = name == "blocks.many";
            REQUIRE(is_the_generators || (!name.contains("layer") && !name.contains("block") && !name.contains("h.")),
                    "beside a stack, no other tensor is named like a layer");
        }
    }
    return {};
}

bool has_a_reserved_name(const Shard& shard) {
    constexpr auto starts = std::to_array<std::string_view>(
        {"model.safetensors", "copy", "consolidated", "optimizer", "diffusion_", "1_", "2_", ".cache"});
    return std::ranges::any_of(starts, [&shard](std::string_view start) { return shard.path.starts_with(start); });
}

}  // namespace

bool has_unmarked_files(const SafetensorsModel& model) {
    const bool is_marked = model.index == Index::weight_map || numbering_of(model.shards);
    return !is_marked && std::ranges::none_of(model.shards, has_a_reserved_name);
}

Validity check_circumstances(const Case& example, const SafetensorsModel& model) {
    const auto& [neighbour, signpost, loading, stack] = model.circumstances;
    if (model.circumstances == Circumstances()) return {};
    if (example.decoder) {
        REQUIRE(model.circumstances == Circumstances{.loading = Loading::other_engine},
                "a decoder's only circumstance is another engine");
        REQUIRE(example.decoder->wording != Wording::params, "a config.json names the other engine");
        return {};
    }
    REQUIRE(loading != Loading::other_engine, "another engine matters only to a cache");
    REQUIRE(!example.damage && !model.experts, "circumstances go with no damage and no stored experts");
    REQUIRE(model.variant == Variant::none && model.strays.empty(), "circumstances go with no variant and no strays");
    REQUIRE(model.packaging != Packaging::pipeline, "a pipeline has no circumstances");
    REQUIRE(example.request.named == Named::usual, "a model with circumstances is named by its folder");
    REQUIRE(bulk_bytes(example) < Wide{1} << 38U, "a model with circumstances is below 2^38 bytes");
    REQUIRE(std::ranges::none_of(model.shards, has_a_reserved_name), "no shard has a name that circumstances use");

    const bool renames_the_index = signpost == Signpost::transformers_weights || signpost == Signpost::component_index;
    REQUIRE(!renames_the_index || model.index == Index::weight_map, "that signpost leads to an index");
    REQUIRE(loading != Loading::adapter || !example.request.sizes_only, "an adapter shows in its headers");
    REQUIRE(loading != Loading::adapter || signpost == Signpost::none, "an adapter has no signpost");
    if (const Validity valid = check_neighbour(neighbour, model, example.request); !valid) return valid;
    return stack ? check_stack(*stack, model, example.request) : Validity();
}

}  // namespace loadproof::cases
