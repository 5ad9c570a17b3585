#include <algorithm>

#include "case/model_facts.hpp"
#include "oracle/reading.hpp"
#include "oracle/truth.hpp"
#include "render/render_gguf.hpp"
#include "render/whole/whole.hpp"

namespace loadproof::cases {
namespace {

CaseSize size_of_manifest(const Manifest& manifest) {
    const auto reading = reading_of(manifest);
    return {.files = reading->files.paths.size() + reading->unindexed.size(),
            .tensors = reading->tensors,
            .layers = reading->layers,
            .bytes = static_cast<std::uint64_t>(std::min<Wide>(reading->sum.tensor_bytes, UINT64_MAX))};
}

CaseSize size_of_whole_model(const Case& example) {
    const std::shared_ptr<const Image> image = image_of(example);
    return {.files = target_count(example, example.gguf() != nullptr ? Scope::part : Scope::shard),
            .tensors = image->tensor_count,
            .layers = example.decoder->blocks.size(),
            .bytes = image->tensor_bytes};
}

}  // namespace

std::uint64_t parameters_of(const Case& example) {
    Wide parameters = 0;
    if (example.gguf() != nullptr) {
        for (const GgufTensor& tensor : model_tensors(*example.gguf(), example))
            parameters += element_count({.shape = tensor.shape});
        return static_cast<std::uint64_t>(parameters);
    }
    for (const Shard& shard : with_whole_tensors(example).shards) {
        for (const Tensor& tensor : shard.tensors) parameters += element_count(tensor);
    }
    return static_cast<std::uint64_t>(parameters);
}

CaseSize size_of(const Case& example) {
    if (example.manifest() != nullptr) return size_of_manifest(*example.manifest());
    if (example.machine() != nullptr) return {};
    if (example.body() != nullptr) return size_of_whole_model(example);
    CaseSize size{.files = 1, .bytes = static_cast<std::uint64_t>(std::min<Wide>(bulk_bytes(example), UINT64_MAX))};
    if (const SafetensorsModel* model = example.safetensors()) {
        size.files = model->shards.size() + model->strays.size();
        if (model->experts) size.layers = model->experts->layers;
        if (model->experts) size.tensors = size.layers * 3 * (model->experts->stacked ? 1 : model->experts->experts);
        for (const auto* files : {&model->shards, &model->strays}) {
            for (const Shard& file : *files) {
                for (const Tensor& tensor : file.tensors) size.tensors += tensor.copies;
            }
        }
        return size;
    }
    if (example.gguf() != nullptr) size.files = example.gguf()->parts;
    size.layers = example.geometry()->layers.size();
    for (const Layer& layer : example.geometry()->layers) size.tensors += layer.gate.empty() || layer.fused ? 2U : 3U;
    return size;
}

}  // namespace loadproof::cases
