#include "engines/vllm/allowances.hpp"

namespace loadproof::vllm {
namespace {

constexpr std::string_view both_sources = "llm-d-planner's 28 models on an H100, and a summary of H200 and B300 logs";

Bytes scaled(Bytes bytes, std::uint64_t tokens, std::uint64_t tokens_logged) {
    return (bytes * tokens).bytes().value_or(0_B).divided_up(tokens_logged);
}

}  // namespace

Allowances allowances_for(const Setup& setup, Bytes cuda_reserve) {
    // The logs are of steps of 8,192 to 16,384 tokens. Outside that, activations are taken to go with the step.
    const std::uint64_t tokens = std::min<std::uint64_t>(setup.batched_tokens, 1U << 20U);
    const Bytes fewest_activations = std::min(768_MiB, scaled(768_MiB, tokens, 8192));
    const Bytes most_activations = std::max(4250_MiB, scaled(4250_MiB, tokens, 16'384));
    const bool has_graphs = !setup.launch.is_eager;
    const bool has_nccl = setup.launch.gpus() > 1;
    return {.measured = {{"activations", fewest_activations, most_activations, both_sources},
                         {"cuda_graphs", has_graphs ? 512_MiB : 0_B, has_graphs ? 1894_MiB : 0_B, both_sources},
                         {"other", 256_MiB, has_nccl ? 2150_MiB : 1_GiB, both_sources}},
            .context = {"context_and_nccl", cuda_reserve, std::max(cuda_reserve, has_nccl ? 2560_MiB : 0_B),
                        "--reserve, and a summary of H200 and B300 logs"}};
}

Bytes measured_at(End end, const Allowances& allowances) {
    Tally sum;
    for (const Allowance& each : allowances.measured) sum += each.*end;
    return sum.bytes().value();
}

}  // namespace loadproof::vllm
