#include <fmt/core.h>

#include "case/model_facts.hpp"
#include "render/json_text.hpp"
#include "render/pattern.hpp"
#include "render/render_gguf.hpp"
#include "render/whole/whole.hpp"

namespace loadproof::cases {
namespace {

using enum DamageKind;

std::uint64_t embedding_length(const GgufModel& model) { return model.geometry.hidden * (model.latent ? 2 : 1); }

std::string_view architecture_name(const GgufModel& model) {
    if (model.architecture == Architecture::novel) return "novel-moe";
    if (!has_experts(model.geometry)) return "llama";
    return is_gated(model.geometry) ? "qwen3moe" : "nemotron_h_moe";
}

// One of every kind of value, under keys that nothing reads.
void write_odd_keys(GgufWriter& writer) {
    using enum GgufWriter::Type;
    for (const auto type : {u8, i8, u16, i16, u32, i32, f32, boolean, u64, i64, f64}) {
        const std::uint64_t bits = type == boolean ? 1 : ~std::uint64_t{0} - 2;
        writer.number(fmt::format("odd.scalar.{}", +type), type, bits);
        writer.numbers(fmt::format("odd.array.{}", +type), type, std::array<std::uint64_t, 3>{1, bits, 0});
    }
    writer.numbers("odd.empty", u32, {});
    writer.text("odd.template", std::string(300, '{'));
    writer.count("other.expert_count", 3);
}

class BlockTensors {
public:
    BlockTensors(const GgufModel& model, const Case& example, std::vector<GgufTensor>& tensors)
        : model_(&model), example_(&example), tensors_(&tensors), is_patterned_(is_loadable(example)) {}

    void add_block(std::size_t block) {
        block_ = block;
        if (damaged(block_without_tensors)) return;
        const auto& [hidden, width, experts, layers] = model_->geometry;
        const std::uint64_t embedding = embedding_length(*model_);

        add("attn_norm.weight", "F32", {embedding});
        if (block + model_->mtp_layers >= layers.size()) add("nextn.enorm.weight", "F32", {embedding});
        if (layers[block].is_dense()) {
            add("ffn_up.weight", "F16", {embedding, width});
            add("ffn_down.weight", "F16", {width, embedding});
            return;
        }
        add("ffn_gate_inp.weight", "F32", {embedding, experts});
        add_experts(block);
        if (model_->expert_biases) {
            add("ffn_up_exps.bias", "F32", {width, experts});
            add("ffn_down_exps.scale", "F32", {experts});
            add("ffn_norm_exps.weight", "F32", {embedding});
        }
        if (model_->shared_experts) {
            add("ffn_gate_inp_shexp.weight", "F32", {embedding});
            add("ffn_up_shexp.weight", layers[block].up, {embedding, width});
        }
    }

    void add_experts(std::size_t block) {
        block_ = block;
        if (damaged(router_without_experts)) return;
        const auto& [hidden, width, experts, layers] = model_->geometry;
        const Layer& layer = layers[block];
        const bool has_gate = !layer.gate.empty() && !layer.fused && !example_->has(no_gates);
        if (has_gate) add_stack("gate", layer.gate, hidden, width, pattern_key(block_, 0, 0));
        if (!damaged(block_without_up)) {
            add_stack(layer.fused ? "gate_up" : "up", layer.up, hidden, layer.fused ? 2 * width : width,
                      pattern_key(block_, 0, has_gate ? 1 : 0));
        }
        if (!damaged(block_without_down)) add_stack("down", layer.down, width, hidden, pattern_key(block_, 1, 0));

        const std::uint64_t variety = block_ + experts;
        if (damaged(experts_of_unknown_type)) tensors_->back().type_id = variety % 2 == 0 ? 200 : 0x10000;
        if (damaged(experts_of_retired_type)) {
            tensors_->back().type_id = retired_ggml_ids.at(variety % retired_ggml_ids.size());
        }
    }

private:
    void add_stack(std::string_view role, std::string_view type, std::uint64_t row, std::uint64_t rows,
                   std::uint64_t key) {
        const std::uint64_t experts = model_->geometry.experts;
        if (model_->legacy_experts) {
            for (std::uint64_t e = 0; e < experts; ++e)
                add(fmt::format("ffn_{}.{}.weight", role, e), type, {row, rows});
            return;
        }
        add(joined("ffn_", role, "_exps.weight"), type, {row, rows, experts});
        if (is_patterned_) tensors_->back().pattern_key = key;
    }

    void add(std::string_view name, std::string_view type, std::vector<std::uint64_t> shape) {
        tensors_->push_back(gguf_tensor(joined("blk.", block_, ".", name), type, std::move(shape)));
    }

    [[nodiscard]] bool damaged(DamageKind kind) const { return example_->has(kind, block_); }

    const GgufModel* model_;
    const Case* example_;
    std::vector<GgufTensor>* tensors_;
    bool is_patterned_;
    std::size_t block_ = 0;
};

}  // namespace

void write_model_keys(GgufWriter& writer, const GgufModel& model, const Case& example) {
    const Geometry& geometry = model.geometry;
    const std::string architecture =
        example.decoder ? example.decoder->named_architecture() : std::string(architecture_name(model));
    const auto count = [&](std::string_view key, std::uint64_t value) {
        writer.count(joined(architecture, ".", key), value);
    };
    const auto one_if = [&example](DamageKind kind) -> std::uint64_t { return example.has(kind) ? 1 : 0; };

    if (model.odd_keys) write_odd_keys(writer);
    if (model.byte_tokens)
        writer.texts("tokenizer.ggml.merges", std::to_array<std::string>({"\xE2\x82 \xAC", "\xFF", {'\0'}}));
    if (model.lookalike_keys) {
        for (const char* key : {"vision.alignment", "vision.split.count", "vision.block_count"}) writer.count(key, 512);
    }
    for (std::uint64_t key = 0; key < model.extra_keys; ++key)
        writer.text(joined("general.base_model.", key, ".name"), "base");
    if (model.architecture != Architecture::absent) writer.text("general.architecture", architecture);
    for (int i = 0; i < 2 && model.repeated_key; ++i) writer.text("general.name", "twice");
    if (model.vocabulary > 0) writer.tokens("tokenizer.ggml.tokens", model.vocabulary);

    if (example.body() != nullptr) {
        write_whole_keys(writer, example);
    } else if (example.decoder) {
        write_decoder_keys(writer, *example.decoder);
    } else {
        if (!example.has(no_block_count)) count("block_count", geometry.layers.size());
        if (model.mtp_layers > 0) count("nextn_predict_layers", model.mtp_layers);
        count("embedding_length", embedding_length(model) + one_if(hidden_size_wrong));
    }
    if (!has_experts(geometry)) return;

    if (!example.has(no_expert_count)) count("expert_count", geometry.experts + one_if(expert_count_wrong));
    count("expert_feed_forward_length", geometry.intermediate + one_if(expert_width_wrong));
    const bool is_embedding_of_other_width =
        example.decoder && (example.body() == nullptr || example.has(hidden_size_wrong));
    if (model.latent || is_embedding_of_other_width)
        count("moe_latent_size", geometry.hidden + one_if(hidden_size_wrong));
    if (const std::size_t dense = leading_dense_layers(geometry); dense > 0) count("leading_dense_block_count", dense);
}

std::vector<GgufTensor> model_tensors(const GgufModel& model, const Case& example) {
    if (model.no_tensors) return {};
    const bool is_whole = example.body() != nullptr;
    if (example.decoder && !is_whole && !example.decoder->weight_types.empty()) return whole_llama(*example.decoder);
    const std::size_t blocks = model.geometry.layers.size();
    std::vector<GgufTensor> tensors;
    BlockTensors block_tensors(model, example, tensors);
    if (is_whole) {
        add_whole_tensors(tensors, example, [&block_tensors](std::size_t block) { block_tensors.add_experts(block); });
    } else {
        tensors.push_back(gguf_tensor("token_embd.weight", "F16", {embedding_length(model), 3}));
        for (std::size_t block = 0; block < blocks; ++block) block_tensors.add_block(block);
    }
    for (std::size_t block = blocks; example.decoder && block < example.decoder->blocks.size(); ++block)
        tensors.push_back(gguf_tensor(fmt::format("blk.{}.ffn_up.weight", block), "F32", {1}));
    if (model.dense_bytes > 0) tensors.push_back(gguf_tensor("output.weight", "I8", {model.dense_bytes}));
    for (const auto& [name, type, shape] : model.extra_tensors) tensors.push_back(gguf_tensor(name, type, shape));
    if (example.has(block_count_too_small)) {
        tensors.push_back(gguf_tensor(fmt::format("blk.{}.attn_norm.weight", blocks), "F32", {1}));
    }

    std::vector<GgufTensor> ordered;
    ordered.reserve(tensors.size());
    for (const std::size_t position : positions_in(model.order, tensors.size())) {
        ordered.push_back(std::move(tensors[position]));
    }
    return ordered;
}

}  // namespace loadproof::cases
