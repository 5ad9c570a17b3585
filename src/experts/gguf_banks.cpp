#include <algorithm>
#include <array>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "experts/bank_sizing.hpp"

namespace loadproof {
namespace {

// Where these lack gate tensors, the file has lost them. Any other architecture is taken at its tensors' word.
constexpr auto gated_architectures = std::to_array<std::string_view>({
    "afmoe",         "arctic",        "bailingmoe",   "bailingmoe2",  "dbrx",     "deepseek",    "deepseek2",
    "deepseek2-ocr", "dots1",         "ernie4_5-moe", "exaone-moe",   "gemma4",   "glm-dsa",     "glm4moe",
    "gpt-oss",       "granitehybrid", "granitemoe",   "grok",         "grovemoe", "hunyuan-moe", "jamba",
    "kimi-linear",   "lfm2moe",       "llada-moe",    "llama",        "llama4",   "mimo2",       "minimax-m2",
    "mistral3",      "mistral4",      "olmoe",        "phimoe",       "qwen2moe", "qwen35moe",   "qwen3moe",
    "qwen3next",     "qwen3vlmoe",    "rnd1",         "smallthinker", "step35",
});

// What a block's tensors say about its experts.
struct GgufBlock {
    explicit GgufBlock(const Tensors& tensors)
        : gate(tensors.named("ffn_gate_exps.weight")),
          up(tensors.named("ffn_up_exps.weight")),
          fused_gate_up(tensors.named("ffn_gate_up_exps.weight")),
          down(tensors.named("ffn_down_exps.weight")),
          has_router(tensors.named("ffn_gate_inp.weight") != nullptr) {}

    [[nodiscard]] bool has_experts() const { return gate || up || fused_gate_up || down; }

    const StoredTensor* gate;
    const StoredTensor* up;
    const StoredTensor* fused_gate_up;
    const StoredTensor* down;
    bool has_router;
};

using Blocks = std::map<std::uint64_t, GgufBlock>;

// "ffn_up.3.weight".
bool is_legacy_expert(const StoredTensor& tensor) {
    const std::string_view name = tensor.name;
    if (!name.starts_with("ffn_gate.") && !name.starts_with("ffn_up.") && !name.starts_with("ffn_down.")) return false;
    const auto steps = split(name, '.');
    return steps.size() == 3 && parse_digits(steps[1]) && steps[2] == "weight";
}

// Finds a model's routed experts in its tensors, and holds them to its metadata.
class ExpertFinder {
public:
    ExpertFinder(const Checkpoint& checkpoint, std::string architecture, Blocks blocks)
        : checkpoint_(&checkpoint),
          path_(checkpoint.shards.front().path),
          architecture_(std::move(architecture)),
          blocks_(std::move(blocks)) {}

    Result<BankSizing> size_banks(Layout layout) {
        const bool has_moe_tensors =
            any_block([](const GgufBlock& block) { return block.has_experts() || block.has_router; });
        experts_ = TRY(count("expert_count")).value_or(0);
        const bool is_vocabulary = std::ranges::all_of(checkpoint_->shards, &TensorList::empty, &Shard::tensors);
        if (is_vocabulary || (!has_moe_tensors && experts_ == 0)) return Dense{};
        if (experts_ == 0) return lacks("expert_count");

        const std::uint64_t main_blocks = TRY(count_main_blocks());
        const std::uint64_t dense_blocks = TRY(count("leading_dense_block_count")).value_or(0);
        is_gated_ = std::ranges::count(gated_architectures, architecture_) > 0 ||
                    any_block([](const GgufBlock& block) { return block.gate || block.fused_gate_up; });

        std::vector<GgufLayerExperts> layers;
        for (std::uint64_t number = 0; number < main_blocks; ++number) {
            const auto found = blocks_.find(number);
            if (found == blocks_.end()) return incomplete(number, "has no tensors at all");
            const GgufBlock& block = found->second;
            if (block.has_router && !block.has_experts()) return incomplete(number, "has a router but no experts");
            if (!block.has_experts()) continue;
            if (number < dense_blocks) {
                return refuse(Code::mismatch, path_, "block {} has experts, but leading_dense_block_count is {}",
                              number, dense_blocks);
            }
            layers.push_back(TRY(experts_of(number, block)));
        }
        if (!layers.empty()) return TRY(lay_out_gguf_banks(layers, experts_, layout, path_));
        if (has_moe_tensors || dense_blocks >= main_blocks || experts_ == 1) return Dense{};
        return refuse(Code::incomplete_metadata, path_, "expert_count is {}, but no block has experts", experts_);
    }

private:
    // The blocks before the MTP ones.
    [[nodiscard]] Result<std::uint64_t> count_main_blocks() const {
        const std::uint64_t all = TRY(count("block_count")).value_or(0);
        const std::uint64_t mtp = TRY(count("nextn_predict_layers")).value_or(0);
        if (all == 0) return lacks("block_count");
        if (all > limits::layers) {
            return refuse(Code::over_limit, path_, "it declares {} blocks, and the limit is {}", grouped(all),
                          grouped(limits::layers));
        }
        if (const std::uint64_t last = blocks_.empty() ? 0 : blocks_.rbegin()->first; last >= all) {
            return refuse(Code::mismatch, path_, "block_count is {}, but there are tensors of block {}", all, last);
        }
        if (mtp >= all) return refuse(Code::mismatch, path_, "it declares {} MTP blocks out of {}", mtp, all);
        return all - mtp;
    }

    [[nodiscard]] Result<GgufLayerExperts> experts_of(std::uint64_t number, const GgufBlock& block) const {
        if (block.fused_gate_up && (block.gate || block.up)) {
            return refuse(Code::mismatch, path_, "block {} has both fused and separate gate and up experts", number);
        }
        if (!block.down) return incomplete(number, "has experts but no ffn_down_exps.weight");
        if (!block.fused_gate_up && !block.up) return incomplete(number, "has experts but no ffn_up_exps.weight");
        if (!block.fused_gate_up && !block.gate && is_gated_) {
            return incomplete(number, "has no ffn_gate_exps.weight, though this model's experts are gated");
        }

        // Where the metadata is silent, down gives the geometry that the others must match.
        const auto down_shape = block.down->tensor->shape;
        const auto or_else = [](std::optional<std::uint64_t> stated, std::uint64_t other) {
            return stated.value_or(0) == 0 ? other : stated.value_or(0);
        };
        const std::uint64_t embedding = or_else(TRY(count("embedding_length")), down_shape[1]);
        const std::uint64_t latent =
            or_else(TRY(count("moe_latent_size")), TRY(count("expert_latent_length")).value_or(0));
        const std::uint64_t hidden = or_else(latent, embedding);
        const std::uint64_t width = or_else(
            TRY(checkpoint_->metadata.count_for_layer(key("expert_feed_forward_length"), number)), down_shape[0]);

        GgufLayerExperts layer{.block = number};
        layer.down = TRY(piece_of(*block.down, width, hidden));
        if (block.fused_gate_up) layer.gate_up.push_back(TRY(piece_of(*block.fused_gate_up, hidden, 2 * width)));
        if (block.gate) layer.gate_up.push_back(TRY(piece_of(*block.gate, hidden, width)));
        if (block.up) layer.gate_up.push_back(TRY(piece_of(*block.up, hidden, width)));
        return layer;
    }

    [[nodiscard]] Result<Piece> piece_of(const StoredTensor& placed, std::uint64_t row, std::uint64_t rows) const {
        const Tensor& tensor = *placed.tensor;
        const auto shape = tensor.shape;
        if (!std::ranges::equal(shape, std::array<std::uint64_t, 4>{row, rows, experts_, 1}) || tensor.bytes == 0_B) {
            return refuse(Code::mismatch, checkpoint_->shards[placed.file].path,
                          "tensor {} should have the shape [{}, {}, {}] and some elements, but has [{}, {}, {}, {}]",
                          excerpt(tensor.name), row, rows, experts_, shape[0], shape[1], shape[2], shape[3]);
        }
        return Piece{.expert_bytes = tensor.bytes.divided_down(experts_),  // Exact: the experts are a dimension.
                     .stored = {{.file = placed.file, .offset = tensor.offset}}};
    }

    template <class Predicate>
    [[nodiscard]] bool any_block(const Predicate& predicate) const {
        return std::ranges::any_of(blocks_, predicate, &Blocks::value_type::second);
    }

    [[nodiscard]] std::string key(std::string_view name) const { return architecture_ + '.' + std::string(name); }

    [[nodiscard]] Result<std::optional<std::uint64_t>> count(std::string_view name) const {
        return checkpoint_->metadata.count(key(name));
    }

    [[nodiscard]] Refused lacks(std::string_view name) const {
        return refuse(Code::incomplete_metadata, path_, "a model with experts needs {} above zero", excerpt(key(name)));
    }

    [[nodiscard]] Refused incomplete(std::uint64_t block, std::string_view fault) const {
        return refuse(Code::incomplete_metadata, path_, "block {} {}", block, fault);
    }

    const Checkpoint* checkpoint_;
    std::string_view path_;
    std::string architecture_;
    Blocks blocks_;
    std::uint64_t experts_ = 0;
    bool is_gated_ = false;
};

}  // namespace

Result<BankSizing> size_gguf_banks(const Model& model, Layout layout) {
    const Checkpoint& checkpoint = model.checkpoint();
    if (checkpoint.depth == Depth::sizes_only) return Unsized{"the GGUF header was not read"};
    if (!checkpoint.architecture) return Unsized{"the GGUF has no general.architecture"};

    Blocks blocks;
    for (const auto& [number, tensors] : model.blocks()) {
        if (std::ranges::any_of(tensors.all, is_legacy_expert))
            return Unsized{"the GGUF has the legacy layout, with tensors for each expert; convert it again"};
        blocks.emplace(number, tensors);
    }
    return ExpertFinder(checkpoint, *checkpoint.architecture, std::move(blocks)).size_banks(layout);
}

}  // namespace loadproof
