// Restates parse_tensor_buffer_overrides in common/arg.cpp, and llama_model_loader::create_tensor in
// src/llama-model-loader.cpp.
#include "engines/llama_cpp/cuda/overrides.hpp"

#include <ranges>
#include <regex>

#include <fmt/core.h>

#include "core/text.hpp"
#include "machine/cards.hpp"

namespace loadproof::llama_cpp {
namespace {

constexpr std::size_t longest_pattern = 4096;

// The server has std::regex too. By default libstdc++ backtracks, so that a pattern such as (.*)*x would never end.
std::regex compiled(const std::string& pattern) {
#ifdef __GLIBCXX__
    return std::regex(pattern, std::regex::ECMAScript | std::regex::nosubs | std::regex_constants::__polynomial);
#else
    return std::regex(pattern, std::regex::ECMAScript | std::regex::nosubs);
#endif
}

TensorOverride in_the_first(std::uint64_t layers, std::string_view tensors) {
    if (layers >= most_layers) return {std::string(tensors)};
    return {fmt::format(R"(blk\.({}){})", separated(std::views::iota(std::uint64_t{0}, layers), "|"), tensors)};
}

}  // namespace

std::optional<std::size_t> gpu_named(std::string_view name) {
    const auto number = name.starts_with("CUDA") ? parse_digits(name.substr(4)) : std::nullopt;
    return number < most_gpus ? number : std::nullopt;
}

std::expected<std::vector<TensorOverride>, std::string> overrides_in(std::string_view typed) {
    std::vector<TensorOverride> overrides;
    for (const std::string_view item : split(typed, ',')) {
        const std::string pattern(item.substr(0, item.find('=')));
        const std::string_view place = item.substr(std::min(pattern.size() + 1, item.size()));
        if (place != "CPU" && !gpu_named(place))
            return std::unexpected(excerpt(item) + " does not end in =CPU or =CUDAn");
        if (pattern.size() > longest_pattern)
            return std::unexpected(fmt::format("a pattern has at most {} characters", grouped(longest_pattern)));
        try {
            std::ignore = compiled(pattern);
        } catch (const std::regex_error& error) {
            return std::unexpected(fmt::format("the pattern {} cannot be used: {}", excerpt(pattern), error.what()));
        }
        overrides.push_back({pattern, gpu_named(place)});
    }
    if (overrides.empty()) return std::unexpected("it is empty");
    return overrides;
}

std::string as_typed(std::span<const TensorOverride> overrides) {
    const auto typed = [](const TensorOverride& each) {
        return each.gpu ? fmt::format("{}=CUDA{}", each.pattern, *each.gpu) : each.pattern + "=CPU";
    };
    return separated(overrides | std::views::transform(typed), ",");
}

TensorOverride experts_on_the_host(std::uint64_t layers) {
    return in_the_first(layers, R"(\.ffn_(up|down|gate|gate_up)_(ch|)exps)");
}

TensorOverride dense_networks_on_the_host(std::uint64_t layers) {
    return in_the_first(layers, R"(\.ffn_(up|down|gate)\.)");
}

void apply_overrides(LoadedModel& model, std::span<const TensorOverride> overrides, std::span<const std::size_t> gpus) {
    model.has_overrides = !overrides.empty();
    std::vector<const Tensor*> tensors = model.input;
    tensors.insert(tensors.end(), model.rope.begin(), model.rope.end());
    for (const LoadedLayer& layer : model.layers)
        std::ranges::transform(layer.tensors, std::back_inserter(tensors), &StoredTensor::tensor);

    for (const auto& [pattern, gpu] : overrides) {
        const std::regex regex = compiled(pattern);
        const Place place =
            gpu ? on_device(static_cast<std::size_t>(std::ranges::find(gpus, *gpu) - gpus.begin())) : pageable_memory;
        std::erase_if(tensors, [&](const Tensor* tensor) {
            return std::regex_search(tensor->name.begin(), tensor->name.end(), regex) &&
                   model.moved.emplace(tensor, place).second;
        });
    }
}

}  // namespace loadproof::llama_cpp
