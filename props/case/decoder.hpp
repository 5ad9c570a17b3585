#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// The part of a case that a cache follows from.
namespace loadproof::cases {

// What a block is, in the architectures whose files say so for each one.
enum class Mixer : std::uint8_t { attention, sliding, recurrent, feed_forward };

// How a decoder is described, where there is more than one way.
enum class Wording : std::uint8_t {
    usual,
    ollama,     // gpt-oss as "gptoss".
    per_layer,  // Gemma 4 with per_layer_config.
    unified,    // The same, as gemma4_unified_text.
    params,     // Mistral's params.json.
    no_heads,   // A GGUF with no attention states 0 heads, as llama.cpp's converter writes it.
};

struct Block {
    Mixer mixer{};
    std::uint64_t kv_heads = 1;

    bool operator==(const Block&) const = default;
};

enum class Quantisation : std::uint8_t {
    none,
    fp8_block,
    awq,
    gptq,
    gptq_int8,
    fp8_channels,
    int8_channels,
    packed,
    mxfp4,
    nvfp4,
    mlx
};
enum class Precision : std::uint8_t { bfloat16, float16, float32 };
enum class RopeScaling : std::uint8_t { none, linear, dynamic, yarn, llama3 };

// With this, a decoder is a whole model: one that has every tensor and key, and that an engine loads.
struct Body {
    std::string model_type;  // Of its config. A GGUF has none.
    std::uint64_t feed_forward = 32;
    std::uint64_t vocabulary = 32;
    bool is_tied = false;
    bool has_tokenizer = false;
    bool has_mtp = false;         // In safetensors. A GGUF's MTP blocks are its tail.
    Quantisation quantisation{};  // These are of safetensors too.
    std::uint64_t group_size = 128;
    bool asks_for_an_fp8_cache = false;  // In its quantisation's config.
    Precision precision{};
    RopeScaling rope{};
    bool has_attention_bias = false;

    // Each of these that is not stated follows from the other sizes.
    std::optional<std::uint64_t> used_experts;
    std::optional<std::uint64_t> query_rank;
    std::optional<std::uint64_t> per_layer_width;  // Of Gemma 4's embedding for each layer.

    bool is_a_mix = false;            // A GGUF's first weight type is for most matrices, and its last for the others.
    std::vector<std::string> extras;  // Which of the keys and files that real writers add it has, by their names.
    std::string published_as;         // The name of the published model whose shape this is, if any.

    bool operator==(const Body&) const = default;
};

// A field that is set is written whatever the architecture, since llama.cpp must be matched in what it ignores, too.
struct Decoder {
    std::string architecture = "llama";
    std::vector<Block> blocks;
    std::uint64_t heads = 1;
    std::uint64_t head_size = 32;
    std::optional<std::uint64_t> width;  // Of the embedding. By default it is the size of all heads together.
    std::optional<std::uint64_t> key_length;
    std::optional<std::uint64_t> value_length;
    std::optional<std::uint64_t> sliding_length;  // Of both, in sliding layers.
    std::optional<std::uint64_t> window;
    std::optional<std::uint64_t> period;  // Of the full layers among the sliding or the recurrent ones.
    bool lists_pattern = false;           // Of sliding or recurrent layers.
    std::uint64_t listed_layers = 0;      // A bit for each layer that is on that list.
    std::optional<std::uint64_t> indexer_length;
    Wording wording{};
    bool mla = false;
    std::uint64_t rotated_length = 32;             // The part of a low-rank key that RoPE applies to.
    std::optional<std::uint64_t> value_head_size;  // With MLA, where a value expands to another size than a key.
    std::uint64_t tail = 0;                        // MTP blocks, or blocks that share the cache of earlier ones.
    std::uint64_t conv_kernel = 4;
    std::uint64_t state_size = 32;
    std::uint64_t groups = 1;
    std::optional<std::uint64_t> state_heads;  // Of a recurrent mixer. By default it has as many as attention.
    std::optional<std::uint64_t> state_width;  // Of Mamba-2's. By default it is twice the embedding.
    std::uint64_t trained_context = 4096;
    bool lacks_a_key = false;
    std::vector<std::string>
        weight_types;  // A GGUF's matrices take these in turn. With no body, they make a llama whole.
    std::optional<Body> body;

    [[nodiscard]] bool lists(std::size_t layer) const { return ((listed_layers >> (layer % 64)) & 1U) != 0; }
    [[nodiscard]] std::string named_architecture() const {
        return wording == Wording::ollama ? "gptoss" : architecture;
    }
    [[nodiscard]] std::uint64_t embedding() const { return width.value_or(heads * head_size); }
    [[nodiscard]] std::uint64_t recurrent_heads() const { return state_heads.value_or(heads); }
    bool operator==(const Decoder&) const = default;
};

struct CacheRequest {
    std::uint64_t context = 256;
    std::uint64_t parallel = 1;
    std::string type_k = "F16";
    std::string type_v = "F16";
    std::uint64_t ubatch = 512;
    bool kv_unified = false;
    bool swa_full = false;
    bool with_draft = false;
    std::optional<std::uint64_t> stated_bytes;

    bool operator==(const CacheRequest&) const = default;
};

// What `with_draft` adds.
[[nodiscard]] inline Decoder draft_decoder() { return {.blocks = {Block{}, Block{}}, .heads = 2, .head_size = 64}; }

}  // namespace loadproof::cases
