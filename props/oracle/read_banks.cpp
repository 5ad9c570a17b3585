// A GGUF's experts, where its keys and tensors plainly agree on them.
#include <algorithm>

#include "case/model_facts.hpp"
#include "case/paths.hpp"
#include "oracle/reading.hpp"

namespace loadproof::cases {
namespace {

using BlockTensorsByName = std::map<std::string, const ListedTensor*>;

// Null where the block has a router and no experts, or experts that are not all there in the geometry's shape.
std::optional<Layer> layer_of(const BlockTensorsByName& block, const Geometry& geometry) {
    const auto& [hidden, width, experts, layers] = geometry;
    bool are_shapes_right = true;
    const auto type_of = [&](const std::string& role, std::uint64_t row, std::uint64_t rows) -> std::string {
        const auto found = block.find(".ffn_" + role + "_exps.weight");
        if (found == block.end()) return "";
        are_shapes_right = are_shapes_right && found->second->shape == std::vector{row, rows, geometry.experts};
        return found->second->type;
    };
    Layer layer{type_of("gate", hidden, width), type_of("up", hidden, width), type_of("down", width, hidden)};
    if (const std::string fused = type_of("gate_up", hidden, 2 * width); !fused.empty()) {
        if (!layer.gate.empty() || !layer.up.empty()) return std::nullopt;
        layer = {.gate = fused, .up = fused, .down = layer.down, .fused = true};
    }
    if (layer == Layer()) return block.contains(".ffn_gate_inp.weight") ? std::nullopt : std::optional(layer);
    return are_shapes_right && !layer.up.empty() && !layer.down.empty() ? std::optional(layer) : std::nullopt;
}

}  // namespace

std::optional<GgufModel> model_with_the_banks_of(const std::vector<ListedKey>& keys,
                                                 const std::vector<ListedTensor>& tensors) {
    const auto architecture = std::ranges::find(keys, "general.architecture", &ListedKey::name);
    if (architecture == keys.end()) return std::nullopt;
    const auto count = [&](const char* key) { return count_among(keys, architecture->text + '.' + key).value_or(0); };

    std::map<std::uint64_t, BlockTensorsByName> blocks;
    GgufModel model{.geometry = {.experts = count("expert_count")}, .mtp_layers = count("nextn_predict_layers")};
    Geometry& geometry = model.geometry;
    bool hints_at_experts = geometry.experts > 0;
    for (const ListedTensor& tensor : tensors) {
        const auto place = LayerPlace::named(tensor.name);
        if (!place || place->stack != "blk.") continue;
        blocks[place->number][place->rest] = &tensor;
        const std::vector<std::string_view> steps = steps_of(place->rest, '.');
        if (steps.size() > 2 && number_in(steps[2])) return std::nullopt;  // The legacy layout.
        hints_at_experts = hints_at_experts || place->rest.contains("exps") || place->rest.contains("ffn_gate_inp");
        if (place->rest == ".ffn_down_exps.weight" && tensor.shape.size() == 3) geometry.intermediate = tensor.shape[0];
    }
    if (!hints_at_experts) return GgufModel{.geometry = {.layers = {Layer()}}};

    geometry.hidden = count("moe_latent_size") > 0 ? count("moe_latent_size") : count("embedding_length");
    const std::uint64_t stated_width = count("expert_feed_forward_length");
    if (std::min({geometry.hidden, geometry.intermediate, geometry.experts}) == 0) return std::nullopt;
    if (stated_width > 0 && stated_width != geometry.intermediate) return std::nullopt;
    if (blocks.size() != count("block_count") || blocks.rbegin()->first + 1 != blocks.size()) return std::nullopt;

    const bool must_be_gated = architecture->text != "nemotron_h_moe";
    for (const auto& [number, block] : blocks) {
        const auto layer = layer_of(block, geometry);
        if (!layer || (!layer->is_dense() && layer->gate.empty() == must_be_gated)) return std::nullopt;
        geometry.layers.push_back(*layer);
    }
    const std::size_t dense = leading_dense_layers(geometry);
    if (dense < count("leading_dense_block_count") || model.mtp_layers >= blocks.size() - dense) return std::nullopt;
    return model;
}

}  // namespace loadproof::cases
