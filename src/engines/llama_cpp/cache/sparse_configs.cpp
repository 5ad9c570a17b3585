// Restates set_gguf_parameters in conversion/*.py.
#include "core/text.hpp"
#include "engines/llama_cpp/cache/cache_shape.hpp"
#include "engines/llama_cpp/cache/config_keys.hpp"

namespace loadproof::llama_cpp {
namespace {

using Counts = GgufMetadata::Counts;

Result<void> convert_shared_indexers(ConfigKeys& keys) {
    Counts has_its_own;
    for (const std::string& type : keys.config().texts("indexer_types")) has_its_own.push_back(type == "full" ? 1 : 0);
    if (!has_its_own.empty()) {
        TRY(keys.check_count("indexer_types", has_its_own.size()));
        keys.set("attention.indexer.types", has_its_own);
    }
    if (keys.type().architecture == "hy_v4") TRY(keys.copy("attention.indexer.top_k", {"index_topk"}, 0));
    return keys.copy("attention.indexer.key_length", {"index_head_dim"}, 128);
}

// MiniMax's own config has a section for it, and transformers saves the same as layer types.
Result<void> convert_minimax(ConfigKeys& keys) {
    const Counts stated = keys.config().counts("sparse_attention_config/sparse_attention_freq");
    const Counts is_sparse = stated.empty() ? keys.by_layer("full_attention", 0, 1) : stated;
    TRY(keys.check_count(stated.empty() ? "layer_types" : "sparse_attention_freq", is_sparse.size()));
    keys.set("attention.indexer.types", is_sparse);
    return keys.copy("attention.indexer.key_length", {"sparse_attention_config/sparse_index_dim", "index_head_dim"});
}

// Likewise for DeepSeek's ratios.
Result<void> convert_compression(ConfigKeys& keys) {
    Counts ratios = keys.config().counts("compress_ratios");
    if (!keys.config().has("compress_ratios")) {
        TRY(keys.check_count("layer_types", keys.layer_types().size()));
        for (const std::string& type : keys.layer_types())
            ratios.push_back(type == "sliding_attention" ? 0 : TRY(keys.given({"compress_rates/" + type})));
    }
    keys.set("attention.compress_ratios", ratios);
    TRY(keys.copy("attention.sliding_window", {"sliding_window"}));
    return keys.copy("attention.indexer.key_length", {"index_head_dim"});
}

Result<void> convert_qwen(ConfigKeys& keys) {
    TRY(keys.copy("attention.compress_ratios", {"indexer_compress_ratio"}));
    TRY(keys.copy("attention.indexer.key_length", {"indexer_head_dim"}));
    Counts layers = keys.config().counts("ple_layer_ids");
    if (layers.size() != keys.config().texts("ple_layer_ids").size())
        return refuse(Code::incomplete_metadata, keys.config().path(), "ple_layer_ids must list whole numbers");
    if (layers.empty()) return {};
    for (std::uint64_t& layer : layers) --layer;  // The config counts from one.
    keys.set("ple.layers", layers);
    TRY(keys.copy("ple.ngram_size", {"ngram_size"}));
    TRY(keys.copy("ple.conv_kernel", {"ple_conv_kernel_size"}));
    return keys.copy("hyper_connection.count", {"hc_count"});
}

}  // namespace

Result<void> convert_sparse_attention(ConfigKeys& keys) {
    const std::string_view architecture = keys.type().architecture;
    if (has_word("deepseek32 glm-dsa glm5-next hy_v4", architecture)) return convert_shared_indexers(keys);
    if (architecture == "minimax-m3") return convert_minimax(keys);
    if (architecture == "deepseek4") return convert_compression(keys);
    return architecture == "qwen4exp" ? convert_qwen(keys) : Result<void>();
}

}  // namespace loadproof::llama_cpp
