// Restates get_kv_cache_groups and estimate_max_model_len in vllm/v1/core/kv_cache_planning.py, and
// max_memory_usage_bytes in vllm/v1/kv_cache_interface.py.
#include "engines/vllm/paged_cache.hpp"

#include <map>
#include <numeric>
#include <ranges>

namespace loadproof::vllm {
namespace {

std::uint64_t divided_up(std::uint64_t count, std::uint64_t divisor) { return (count + divisor - 1) / divisor; }

using LayersByKind = std::map<Mixer, std::vector<std::uint64_t>>;

LayersByKind layers_by_kind(const Geometry& geometry, const EngineArgs& launch) {
    const bool has_full = std::ranges::count(geometry.layers, Mixer::full) > 0;
    LayersByKind kinds;
    for (std::uint64_t layer = 0; layer < geometry.layers.size(); ++layer)
        kinds[launch.no_hybrid_manager && has_full ? Mixer::full : geometry.layers[layer]].push_back(layer);
    return kinds;
}

// The smallest kind's count, unless the largest is so close to it that padding is cheaper than more groups.
std::uint64_t group_size_of(const LayersByKind& kinds) {
    const auto [least, most] =
        std::ranges::minmax(kinds | std::views::values | std::views::transform(&std::vector<std::uint64_t>::size));
    return 2 * most < 3 * least ? most : least;
}

// A kind's layers are dealt to its groups in turn.
std::uint64_t most_in_a_group(const std::vector<std::uint64_t>& layers, std::uint64_t groups, const Stage& stage) {
    std::vector<std::uint64_t> counts(groups);
    for (std::size_t place = 0; place < layers.size(); ++place)
        counts[place % groups] += stage.has(layers[place]) ? 1U : 0U;
    return std::ranges::max(counts);
}

// The kernel that does so also wants blocks in steps of 64.
bool takes_checkpoints(const Geometry& geometry, const Setup& setup) {
    if (setup.launch.no_prefix_caching) return false;
    return setup.generation == Generation::hopper ||
           (setup.generation > Generation::hopper && geometry.state_key_size == 128);
}

std::uint64_t block_size_for(const Geometry& geometry, const Setup& setup, Bytes token) {
    const EngineArgs& launch = setup.launch;
    std::uint64_t usual = 16;
    if (geometry.is_latent && setup.generation == Generation::hopper && launch.has_fp8_cache()) usual = 64;
    if (geometry.is_latent && setup.generation == Generation::blackwell) usual = 32;
    const std::uint64_t size = launch.block_size.value_or(usual);
    if (geometry.state == 0_B) return size;

    // A page must hold one recurrent state.
    const std::uint64_t step = std::lcm(size, takes_checkpoints(geometry, setup) ? 64U : 1U);
    return step * divided_up(divided_up(geometry.state.count() / launch.tensor_parallel, token.count()), step);
}

}  // namespace

Result<PagedCache> PagedCache::of(const Geometry& geometry, const Setup& setup) {
    const EngineArgs& launch = setup.launch;
    const Tally elements = Tally(geometry.head_size) * setup.kv_heads * (geometry.is_latent ? 1 : 2);
    const Bytes token = TRY(exact(elements * (launch.has_fp8_cache() ? 1 : 2), geometry.path, "a token's cache"));

    PagedCache cache;
    cache.block_size_ = block_size_for(geometry, setup, token);
    cache.sliding_tokens_ = geometry.window + ((launch.pipeline_parallel + 1) * setup.batched_tokens) - 1;
    cache.blocks_of_a_state_ = launch.no_prefix_caching ? 1 : (takes_checkpoints(geometry, setup) ? 3 : 2);

    const LayersByKind kinds = layers_by_kind(geometry, launch);
    const auto groups_of = [&kinds, size = group_size_of(kinds)](Mixer kind) {
        return kinds.contains(kind) ? divided_up(kinds.at(kind).size(), size) : 0;
    };
    cache.full_groups_ = groups_of(Mixer::full);
    cache.sliding_groups_ = groups_of(Mixer::sliding);
    cache.state_groups_ = groups_of(Mixer::recurrent);
    for (const Stage& stage : setup.stages) {
        std::uint64_t pages = 0;
        for (const auto& [kind, layers] : kinds)
            pages = std::max(pages, most_in_a_group(layers, groups_of(kind), stage));
        cache.block_bytes_.push_back(TRY(exact(token * cache.block_size_ * pages, geometry.path, "a block")));
    }
    return cache;
}

std::uint64_t PagedCache::blocks_for(std::uint64_t length) const {
    // A window seldom starts where a block does.
    const std::uint64_t sliding = divided_up(std::min(sliding_tokens_, length), block_size_) + 1;
    return (full_groups_ * divided_up(length, block_size_)) + (sliding_groups_ * sliding) + state_blocks();
}

std::uint64_t PagedCache::blocks_in(std::span<const Bytes> budgets) const {
    std::uint64_t blocks = UINT64_MAX;
    for (std::size_t stage = 0; stage < budgets.size(); ++stage)
        blocks = std::min(blocks, budgets[stage].count() / block_on(stage).count());
    return blocks;
}

std::uint64_t PagedCache::longest_in(std::uint64_t blocks, std::uint64_t at_most) const {
    const auto lengths = std::views::iota(std::uint32_t{1}, static_cast<std::uint32_t>(at_most) + 1);
    const auto end =
        std::ranges::partition_point(lengths, [&](std::uint64_t length) { return starts(length, blocks); });
    return static_cast<std::uint64_t>(end - lengths.begin());
}

std::uint64_t PagedCache::tokens_in(std::uint64_t blocks, std::uint64_t length) const {
    // In floating point, as vLLM does it. That is sometimes one token less than the true quotient.
    const double concurrency = static_cast<double>(blocks) / static_cast<double>(blocks_for(length));
    return static_cast<std::uint64_t>(concurrency * static_cast<double>(length));
}

}  // namespace loadproof::vllm
