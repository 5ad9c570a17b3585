// Restates profile_run in vllm/v1/worker/gpu/model_runner.py, and profile_cudagraph_memory in cudagraph_utils.py.
#include "engines/vllm/profile_run.hpp"

#include <bit>

namespace loadproof::vllm {
namespace {

constexpr std::string_view by_the_shape = "the model's shape, as rehearsals of vLLM confirm";

// The values that one rank holds for a token, in each part of a layer. A value takes two bytes.
struct Widths {
    std::uint64_t feed_forward = 0;  // The widest that is not a routed expert's.
    std::uint64_t mixer = 0;
    std::uint64_t expert_workspace = 0;  // For each expert that the token goes to.
};

Widths widths_of(const ServedModel& model, const Setup& setup, const Stage& stage) {
    const Geometry& geometry = model.geometry;
    const EngineArgs& launch = setup.launch;

    // The fused projection, a normed or rotated copy of its queries and keys, and the result.
    Widths widths{.mixer = 3 * (setup.heads + setup.kv_heads) * geometry.head_size};
    for (const Weight& weight : model.weights) {
        if (weight.home != Home::layer || !stage.has(weight.layer) || weight.module->part == Part::routed_expert)
            continue;
        const std::uint64_t inputs = weight.columns / launch.tensor_parallel;
        if (weight.module->name.ends_with("down_proj")) widths.feed_forward = std::max(widths.feed_forward, inputs);
        if (weight.module->name == "linear_attn.out_proj") widths.mixer = std::max(widths.mixer, 8 * inputs);
    }
    if (geometry.experts == 0) return widths;

    // TritonExperts.workspace_shapes
    const std::uint64_t width =
        geometry.expert_width / (launch.expert_parallel ? 1 : launch.tensor_parallel * launch.data_parallel);
    widths.expert_workspace = std::max(width, geometry.hidden) + std::max(2 * width, geometry.hidden);
    return widths;
}

// A gated network holds its gate, its input and their product. A kernel of 8 bits also has that product quantised.
Tally most_of_a_layer(const ServedModel& model, const Setup& setup, const Widths& widths, std::uint64_t tokens) {
    constexpr std::uint64_t copies_of_the_hidden_state = 7;
    const std::uint64_t feed_forward = widths.feed_forward * (model.quantization.bits == 8 ? 15 : 12) / 4;
    const std::uint64_t hidden = copies_of_the_hidden_state * model.geometry.hidden * setup.launch.data_parallel;
    return Tally(hidden + std::max(feed_forward, widths.mixer)) * tokens * 2;
}

// It is kept between steps. Other kernels than Triton's pad the widths, and give each expert whole blocks of rows.
Tally expert_workspace_of(const Geometry& geometry, const Setup& setup, const Widths& widths) {
    constexpr std::uint64_t rows_of_a_block = 128;
    const Tally rows = (Tally(setup.batched_tokens) * setup.launch.data_parallel * geometry.experts_used) +
                       (Tally(geometry.experts) * rows_of_a_block);
    return rows * (widths.expert_workspace * 5 / 4) * 2;
}

bool has_a_kernel_for_latent_attention(const Setup& setup) {
    return setup.generation == Generation::hopper || setup.generation == Generation::blackwell;
}

// Elsewhere TritonMLAImpl keeps floats for each head's result in parts, with one part for each 512 tokens of a request.
Tally latent_workspace_of(const Geometry& geometry, const Setup& setup) {
    if (!geometry.is_latent || has_a_kernel_for_latent_attention(setup)) return {};
    const std::uint64_t parts = std::min(std::bit_ceil(setup.length / 512), 2 * setup.multiprocessors);
    return Tally(setup.sequences) * setup.heads * parts * geometry.head_size * 4;
}

Tally logits_of(const Geometry& geometry, const Setup& setup, const Stage& stage) {
    return stage.end == geometry.layers.size() ? Tally(setup.sequences) * geometry.vocabulary : Tally();
}

// As Inductor tunes a kernel it makes up each of its arguments, of which the largest are these tables.
Tally tuning_of(const Geometry& geometry, const Setup& setup, const Stage& stage) {
    if (setup.launch.is_eager) return {};
    const std::uint64_t rows = stage.first == 0 ? (geometry.vocabulary / setup.launch.tensor_parallel) + 64 : 0;
    return (Tally(rows + (3 * setup.batched_tokens)) * geometry.hidden * 2) + geometry.full_rotary.bytes;
}

std::uint64_t tokens_of_the_largest_graph(const Geometry& geometry, const Setup& setup) {
    if (geometry.model_class->has(has_sinks)) return std::min<std::uint64_t>(setup.batched_tokens, 1024);
    const std::uint64_t most = setup.generation == Generation::blackwell ? 1024 : 512;
    return std::min({2 * setup.sequences, setup.batched_tokens, most});
}

// VllmConfig._set_cudagraph_sizes has 1, 2 and 4 tokens, each 8 up to 256, and then each 16.
std::uint64_t graphs_up_to(std::uint64_t tokens) {
    return 3 + (std::min<std::uint64_t>(tokens, 256) / 8) + ((std::max<std::uint64_t>(tokens, 256) - 256) / 16);
}

// What the driver keeps for a layer's graph goes with its kernels, of which a plain layer has the fewest.
Bytes graph_of_a_layer(const Geometry& geometry) {
    return geometry.experts > 0 || geometry.state > 0_B ? 448_KiB : 288_KiB;
}

Allowance no_less_than_logged(Allowance allowance, Bytes logged) {
    allowance.high = std::max(allowance.high, logged);
    allowance.source = "the model's shape, and the most in llm-d-planner's logs of H100s";
    return allowance;
}

}  // namespace

Result<Allowance> activations_of(const ServedModel& model, const Setup& setup, const Stage& stage) {
    const Geometry& geometry = model.geometry;
    const Widths widths = widths_of(model, setup, stage);
    const auto counted_as = [&geometry](Tally bytes) { return exact(bytes, geometry.path, "a step's activations"); };

    // MLAAttention.forward_impl expands as many entries as a chunk of a prompt may have.
    constexpr std::uint64_t most_entries = 65'536;
    const Tally expanded = Tally(most_entries) * setup.heads * geometry.expanded_head_size * 2;
    const Tally forward = most_of_a_layer(model, setup, widths, setup.batched_tokens) + expanded;

    // _dummy_sampler_run has the logits in 16 bits, and three copies as floats.
    const Tally logits = logits_of(geometry, setup, stage);
    const Tally sampler = (logits * 14) + (Tally(setup.batched_tokens + setup.sequences) * geometry.hidden * 4);

    const Bytes step = std::max(
        {TRY(counted_as(forward)), TRY(counted_as(sampler)), TRY(counted_as(tuning_of(geometry, setup, stage)))});
    const Bytes workspace = std::max(TRY(counted_as(expert_workspace_of(geometry, setup, widths))),
                                     TRY(counted_as(latent_workspace_of(geometry, setup))));
    constexpr Bytes of_cublas_and_small_tensors = 64_MiB;
    Allowance found{.name = "activations",
                    .low = std::max(TRY(counted_as(logits * 6)),
                                    TRY(counted_as(Tally(2 * widths.feed_forward) * setup.batched_tokens * 2))),
                    .high = TRY(counted_as(step + workspace + of_cublas_and_small_tensors)),
                    .source = by_the_shape};

    // An image's size is in no config that is read, and the kernels of 10.x cannot be rehearsed.
    const bool sees_images = geometry.tower_heads > 0 && !setup.launch.language_model_only;
    return sees_images || setup.generation == Generation::blackwell ? no_less_than_logged(found, 4250_MiB) : found;
}

Result<Allowance> graphs_of(const ServedModel& model, const Setup& setup, const Stage& stage) {
    if (setup.launch.is_eager) return Allowance{"cuda_graphs", 0_B, 0_B, by_the_shape};
    const Geometry& geometry = model.geometry;
    const std::uint64_t tokens = tokens_of_the_largest_graph(geometry, setup);
    const std::uint64_t pieces = graphs_up_to(tokens) * (stage.end - stage.first + 1);

    // In a graph, FlashAttention 3 adds up each head's result in 32 parts, as floats. Latent kernels do the like.
    const bool attends_in_parts =
        setup.generation == Generation::hopper || (geometry.is_latent && has_a_kernel_for_latent_attention(setup));
    const Tally parts =
        Tally(attends_in_parts ? 32 : 0) * std::min(setup.sequences, tokens) * setup.heads * geometry.head_size * 4;

    // The pool holds the largest graph's tensors. vLLM also counts the two steps that warm its samples up.
    const Tally step = most_of_a_layer(model, setup, widths_of(model, setup, stage), tokens) + parts;
    constexpr Bytes of_the_first = 70_MiB;
    const Bytes of_flashinfer = setup.backend == Backend::flashinfer ? 416_MiB : 0_B;
    const Tally high = (graph_of_a_layer(geometry) * pieces) + (step * 3) + (1_MiB * graphs_up_to(tokens)) +
                       of_the_first + of_flashinfer + 96_MiB;
    Allowance found{"cuda_graphs", TRY(exact(64_KiB * pieces, geometry.path, "the graphs")),
                    TRY(exact(high, geometry.path, "the graphs")), by_the_shape};
    return setup.generation == Generation::blackwell ? no_less_than_logged(found, 1894_MiB) : found;
}

Tally unmeasured_graphs_of(const Geometry& geometry, const Setup& setup, const Stage& stage) {
    if (setup.launch.is_eager) return {};
    const std::uint64_t graphs = graphs_up_to(std::min(setup.sequences, tokens_of_the_largest_graph(geometry, setup)));
    return graph_of_a_layer(geometry).divided_up(2) * (graphs * (stage.end - stage.first));
}

Tally sampler_state_of(const Geometry& geometry, const Setup& setup, const Stage& stage) {
    return logits_of(geometry, setup, stage) * 4;
}

}  // namespace loadproof::vllm
