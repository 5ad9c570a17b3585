// Restates llama_hparams::n_embd_r and n_embd_s in src/llama-hparams.cpp.
#include "engines/llama_cpp/cache/layer_parts.hpp"

namespace loadproof::llama_cpp {
namespace {

struct StateElements {
    Tally convolution;
    Tally recurrence;
};

Result<StateElements> of_mamba(const ModelKeys& keys, bool has_groups) {
    const std::uint64_t past_steps = TRY(keys.required("ssm.conv_kernel")) - 1;
    const Tally inner(TRY(keys.required("ssm.inner_size")));
    const std::uint64_t state = TRY(keys.required("ssm.state_size"));
    const std::uint64_t groups = has_groups ? TRY(keys.count("ssm.group_count")) : 0;
    return StateElements{(inner + (Tally(state) * 2 * groups)) * past_steps, inner * state};
}

Result<StateElements> of_kda(const ModelKeys& keys, std::uint64_t heads) {
    const std::uint64_t past_steps = TRY(keys.required("ssm.conv_kernel")) - 1;
    const std::uint64_t head = TRY(keys.required("kda.head_dim"));
    return StateElements{Tally(heads) * head * 3 * past_steps, Tally(heads) * head * head};
}

Result<StateElements> state_elements(const ModelKeys& keys, StateRule rule, std::span<const LayerCache> layers) {
    const Tally embedding(TRY(keys.required("embedding_length")));
    const LayerCache& first = layers.front();
    switch (rule) {
        case StateRule::none: return StateElements{};
        case StateRule::mamba: return of_mamba(keys, false);
        case StateRule::mamba_with_groups: return of_mamba(keys, true);
        case StateRule::kda: return of_kda(keys, first.heads);
        case StateRule::linear_attention:
            return StateElements{.recurrence = Tally(first.heads) * first.key_length * first.key_length};
        case StateRule::rwkv:
            return StateElements{embedding * TRY(keys.count("token_shift_count", 2)),
                                 embedding * TRY(keys.required("wkv.head_size"))};
        case StateRule::short_convolution:
            return StateElements{embedding * (TRY(keys.required("shortconv.l_cache")) - 1)};
        case StateRule::convolved_heads: {
            const std::uint64_t past_steps = TRY(keys.required("ssm.conv_kernel")) - 1;
            return StateElements{Tally(first.heads + first.kv_heads) * first.key_length * 2 * past_steps,
                                 Tally(first.kv_heads * first.value_length / 2)};
        }
        case StateRule::convolved_channels: {
            std::uint64_t widest = 0;
            for (const LayerCache& layer : layers) widest = std::max(widest, layer.kv_heads * layer.key_length);
            return StateElements{(Tally(widest) + embedding) * 2 * (TRY(keys.required("shortconv.l_cache")) - 1)};
        }
    }
    std::unreachable();
}

}  // namespace

Result<void> add_state(CacheShape& shape, const ModelKeys& keys, StateRule rule) {
    if (rule == StateRule::none) return {};
    const auto [convolution, recurrence] = TRY(state_elements(keys, rule, shape.layers));
    shape.convolution_state = TRY(exact(convolution * sizeof(float), keys.path(), "a layer's state"));
    shape.recurrent_state = TRY(exact(recurrence * sizeof(float), keys.path(), "a layer's state"));
    return {};
}

// Its convolution steps by whole n-grams, over each of the residual streams.
Result<void> add_ngram_state(std::span<LayerCache> layers, const ModelKeys& keys) {
    for (const std::uint64_t layer : TRY(keys.layer_numbers("ple.layers"))) {
        const Tally streams =
            Tally(TRY(keys.required("embedding_length"))) * TRY(keys.required("hyper_connection.count"));
        const std::uint64_t steps = (TRY(keys.required("ple.conv_kernel")) - 1) * TRY(keys.required("ple.ngram_size"));
        layers[layer].ngram_state = TRY(exact(streams * steps * sizeof(float), keys.path(), "a layer's state"));
    }
    return {};
}

}  // namespace loadproof::llama_cpp
