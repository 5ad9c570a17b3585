// A config.json can say one thing in several ways, and llama.cpp's converter makes one GGUF of them all.
#include "folder.hpp"

namespace loadproof::properties {
namespace {

// The bytes of the cache of a small model with those keys too, or nothing where it is refused.
std::optional<Bytes> cache_with(const std::string& type, std::size_t layers, const Json& keys) {
    Json config = Json::parse(R"({"hidden_size": 2048, "num_attention_heads": 8, "num_key_value_heads": 2,
        "head_dim": 128, "max_position_embeddings": 65536, "sliding_window": 512, "conv_L_cache": 3,
        "index_head_dim": 64, "kv_lora_rank": 512, "qk_rope_head_dim": 64, "qk_nope_head_dim": 128, "v_head_dim": 128})");
    config.update({{"model_type", type}, {"num_hidden_layers", layers}});
    config.update(keys);
    Folder folder;
    folder.add("model.safetensors", layers_in("model.layers", 0, layers));
    folder.add_text("config.json", config.dump());
    const Result<Estimate> estimate = folder.estimate({.cache = CacheSettings{.context = 32'768}});
    return estimate ? std::optional(estimate->cache->total_bytes) : std::nullopt;
}

// Some layers are marked. The first is, and the last is not.
class Marks {
public:
    Marks() : marks_(between(3, 9)) {
        for (std::size_t layer = 0; layer + 1 < marks_.size(); ++layer) marks_[layer] = layer == 0 || one_in(2);
    }

    [[nodiscard]] std::size_t size() const { return marks_.size(); }

    [[nodiscard]] Json as(const Json& marked, const Json& other) const {
        Json list;
        for (const bool is_marked : marks_) list.push_back(is_marked ? marked : other);
        return list;
    }

    [[nodiscard]] Json numbers() const {
        Json list;
        for (std::size_t layer = 0; layer < size(); ++layer) {
            if (marks_[layer]) list.push_back(layer);
        }
        return list;
    }

private:
    std::vector<bool> marks_;
};

RC_GTEST_PROP(LlamaCpp, SizesAlikeTheConfigsThatSayTheSame, ()) {
    const Marks marks;
    const Json full = marks.as("full_attention", "full_attention");
    const Json mixed = marks.as("full_attention", "sliding_attention");
    Json by_layer;
    for (const Json& layer : marks.numbers()) by_layer[layer.dump()] = {{"head_dim", 256}, {"num_key_value_heads", 1}};
    const Json gemma4{{"layer_types", mixed}, {"global_head_dim", 256}, {"num_global_key_value_heads", 1}};
    Json with_images = gemma4;
    with_images["use_bidirectional_attention"] = "vision";
    const auto [type, one, other] = any_of<std::tuple<std::string, Json, Json>>({
        {"qwen3", {{"head_dim", nullptr}}, {{"head_dim", 256}}},
        {"llama", {{"use_bidirectional_attention", true}}, Json::object()},
        {"gemma3_text", {{"use_bidirectional_attention", false}}, Json::object()},
        {"gemma4_text", with_images, gemma4},
        {"gemma4_text", {{"layer_types", mixed}, {"per_layer_config", by_layer}}, gemma4},
        {"lfm2", {{"full_attn_idxs", marks.numbers()}}, {{"layer_types", marks.as("full_attention", "conv")}}},
        {"llama4_text", {{"no_rope_layers", marks.as(0, 0)}}, {{"layer_types", full}}},
        {"llama4_text", {{"no_rope_layers", marks.as(0, 1)}}, Json::object()},
        {"mellum", {{"use_sliding_window", false}, {"layer_types", mixed}}, {{"layer_types", full}}},
        {"olmo3", {{"layer_types", full}}, {{"model_type", "olmo2"}}},
        {"deepseek_v4",
         {{"compress_ratios", marks.as(4, 0)}},
         {{"layer_types", marks.as("sparse", "sliding_attention")}, {"compress_rates", {{"sparse", 4}}}}},
        {"minimax_m3",
         {{"sparse_attention_config", {{"sparse_attention_freq", marks.as(0, 1)}}}},
         {{"layer_types", marks.as("full_attention", "sparse")}}},
    });
    const std::optional<Bytes> cache = cache_with(type, marks.size(), one);
    HOLDS(cache && cache == cache_with(type, marks.size(), other));
}

RC_GTEST_PROP(LlamaCpp, RefusesAConfigThatNoRuleCovers, ()) {
    const Marks marks;
    const Json mixed = marks.as("full_attention", "sliding_attention");
    const auto gemma4_with = [&mixed](const char* key, const Json& value) {
        return Json{{"layer_types", mixed}, {"global_head_dim", 256}, {key, value}};
    };
    const Json wider{{"head_dim", 512}};
    const auto [type, keys] = any_of<std::pair<std::string, Json>>({
        {"llama", {{"hidden_size", std::uint64_t{1} << 32U}}},
        {"llama", {{"per_layer_config", {{"0", wider}}}}},
        {"llama", {{"per_layer_config", {"a"}}}},
        {"gemma3_text", {{"use_bidirectional_attention", true}}},
        {"gemma4_text", gemma4_with("use_bidirectional_attention", "all")},
        {"gemma4_text", gemma4_with("per_layer_config", {{"0", {{"sliding_window", 1}}}})},
        {"gemma4_text", gemma4_with("per_layer_config", {{std::to_string(marks.size() - between(0, 1)), wider}})},
        {"gemma4_text", gemma4_with("num_hidden_layers", marks.size() + 1)},
        {"lfm2", {{"layer_types", marks.as("full_attention", "novel")}}},
        {"llama4_text", {{"no_rope_layers", marks.as(1, "no")}}},
        {"llama4_text", {{"layer_types", {"full_attention"}}}},
    });
    HOLDS(!cache_with(type, marks.size(), keys));
}

RC_GTEST_PROP(LlamaCpp, TellsMistralsParamsApartByTheirKeys, ()) {
    Json params{{"n_layers", 2}, {"dim", 2048}, {"n_heads", 8}, {"n_kv_heads", 2}, {"head_dim", 128}};
    const bool has_mla = one_in(2);
    if (has_mla)
        params.update(
            {{"kv_lora_rank", 512}, {"qk_rope_head_dim", 64}, {"qk_nope_head_dim", 128}, {"v_head_dim", 128}});
    const std::string key = any_text({"norm_eps", "dsa", "moe_args", "attention_chunk_size"});
    params[key] = 1;
    Folder folder;
    folder.add("consolidated.safetensors", layers_in("layers", 0, 2));
    folder.add_text("params.json", params.dump());
    const Result<Estimate> estimate = folder.estimate({.cache = CacheSettings{.context = 32'768}});
    HOLDS(estimate.has_value() == (key == "norm_eps"));
    if (estimate)
        HOLDS(estimate->cache->total_bytes == cache_with(has_mla ? "deepseek_v3" : "llama", 2, Json::object()));
}

}  // namespace
}  // namespace loadproof::properties
