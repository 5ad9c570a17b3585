#include <algorithm>

#include "case/model_facts.hpp"
#include "generate/generators.hpp"
#include "oracle/truth.hpp"

namespace loadproof::cases {
namespace {

std::uint64_t weight_bytes(const Case& example) {
    std::uint64_t bytes = 0;
    const std::shared_ptr<const Image> image = image_of(example);
    for (const Image::ModelFile& file : image->model_files) bytes += file.bytes;
    return bytes;
}

void grow_files(Draw& draw, Case& example, SafetensorsModel& model) {
    // Spread over the shards, so that it is their sum that overflows and not only one of them.
    const std::uint64_t share = count_limit / model.shards.size() / 4 * 3;
    for (std::size_t i = 0; i < model.shards.size(); ++i) {
        model.shards[i].tensors.push_back({.name = "huge-" + std::to_string(i), .shape = {share}});
    }
    const auto target = draw.one_of({count_limit - 1, count_limit, count_limit + 1, count_limit * 2});
    // The header grows with the digits of the length, so this takes more than one step.
    std::uint64_t& length = model.shards[draw.below(model.shards.size())].tensors.back().shape.front();
    for (int step = 0; step < 3; ++step) length += target - weight_bytes(example);
}

void grow_experts(Draw& draw, Case& example, Geometry& geometry) {
    geometry.experts = 1;
    const bool may_wrap = example.table() != nullptr && draw.one_in(4);
    const Wide target = may_wrap ? Wide{1} << 64U : count_limit;
    const Wide most_that_fit = (target - 1) / std::max<Wide>(true_banks(example).total_bytes, 256);
    geometry.experts = static_cast<std::uint64_t>(most_that_fit) + draw.below(2);
}

}  // namespace

void grow_to_the_limit(Draw& draw, Case& example) {
    if (auto* model = std::get_if<SafetensorsModel>(&example.model)) grow_files(draw, example, *model);
    if (auto* model = std::get_if<GgufModel>(&example.model)) grow_experts(draw, example, model->geometry);
    if (auto* model = std::get_if<TableModel>(&example.model)) grow_experts(draw, example, model->geometry);
}

}  // namespace loadproof::cases
