#include <algorithm>

#include "laws/compare.hpp"

namespace loadproof::laws {
namespace {

using cases::SafetensorsModel;
using cases::Shard;

SafetensorsModel& model_in(Case& example) { return std::get<SafetensorsModel>(example.model); }

Outcome each_file_once(const Subject& subject, const Case& example) {
    const Trial trial(subject.parts.value(), example);
    const Estimate estimate = TRY(answered(trial.estimate()));

    std::vector<cases::Image::ModelFile> listed;
    std::uint64_t sum = 0;
    for (const ModelFile& file : estimate.files) {
        listed.push_back({file.path, file.bytes.count()});
        sum += file.bytes.count();
    }
    std::ranges::sort(listed);
    for (const auto& file : trial.image().model_files) {
        const auto times = std::ranges::equal_range(listed, file).size();
        if (times != 1)
            return fail(times == 0 ? Fault::undercount : Fault::overcount, "{} is listed {} times", file.path, times);
    }
    if (listed.size() != trial.image().model_files.size()) return fail(Fault::overcount, "other files are listed too");
    return compare_count("weight_bytes", sum, estimate.weight_bytes.value_or(0_B).count());
}

Outcome order_and_spelling(const Subject& subject, const Case& example) {
    Case rewritten = example;
    SafetensorsModel& model = model_in(rewritten);
    model.order = model.order == cases::Order::reversed ? cases::Order::as_listed : cases::Order::reversed;
    model.crlf = !model.crlf;
    if (subject.parts) model.byte_order_mark = !model.byte_order_mark;  // Other estimators may refuse one.
    unsigned position = 0;
    for (Shard& shard : model.shards) {
        for (cases::Tensor& tensor : shard.tensors) {
            tensor.spelling = static_cast<cases::Spelling>((std::to_underlying(tensor.spelling) + ++position) % 3);
        }
    }
    return unchanged_by(subject, example, rewritten, "weight_bytes");
}

Outcome unindexed_files(const Subject& subject, const Case& example) {
    Case other = example;
    SafetensorsModel& model = model_in(other);
    if (model.strays.empty()) {
        for (const char* path : {"left over.safetensors", "left over/model.safetensors"}) {
            if (std::ranges::count(model.shards, path, &Shard::path) > 0) continue;
            model.strays.push_back({.path = path, .tensors = model.shards.front().tensors});
        }
    } else {
        model.strays.clear();
    }
    return unchanged_by(subject, example, other, "weight_bytes");
}

Outcome resharding(const Subject& subject, const Case& example) {
    const SafetensorsModel& model = *example.safetensors();
    Case dealt{.model = SafetensorsModel{.experts = model.experts, .packaging = model.packaging},
               .request = {.with_companion = example.request.with_companion},
               .on_disk = example.on_disk};
    std::vector<Shard>& shards = model_in(dealt).shards;
    const std::size_t shard_count = (example.safetensors()->shards.size() % 5) + 1;
    std::size_t position = 0;
    for (const Shard& shard : example.safetensors()->shards) {
        for (cases::Tensor tensor : shard.tensors) {
            if (shards.size() < shard_count) shards.push_back({.path = fmt::format("{}.safetensors", position)});
            tensor.name = fmt::format("t{}", position);
            tensor.listing = cases::Listing::once;
            shards[position++ % shard_count].tensors.push_back(std::move(tensor));
        }
    }
    return unchanged_by(subject, example, dealt, "tensor_bytes");
}

}  // namespace

std::vector<Law> index_laws() {
    using enum Recipe::Health;
    using enum cases::Feature;
    const std::vector formats{cases::Format::safetensors};
    const cases::Traits of_other_tensors = cases::traits_from({variant_beside, layer_stack, modules, sliced_by_rank});
    return {
        {"index.exact",
         "weight_bytes and tensor_bytes are exact",
         {.formats = formats, .manifests = Recipe::Manifests::with_an_answer, .reaches_extremes = true},
         estimate_is_true,
         {"own_files_only", Fault::undercount}},
        {"index.each_file_once",
         "each file is listed once at its size, and the list adds up",
         {.formats = {cases::Format::safetensors, cases::Format::safetensors, cases::Format::gguf}},
         each_file_once,
         {"base_names", Fault::undercount}},
        {"index.order_and_spelling",
         "the index's order, line ends and spelling of names change nothing",
         {.formats = formats, .has_index = true},
         order_and_spelling,
         {"dot_is_a_folder", Fault::undercount},
         Asks{"weight_bytes", formats, {reordered, crlf, respelled}}},
        {"index.unindexed_files",
         "files that the index does not name change nothing",
         {.formats = formats, .has_index = true},
         unindexed_files,
         {"counts_unindexed_files", Fault::overcount},
         Asks{"weight_bytes", formats, {unindexed_file, unindexed_in_subfolder}}},
        {"index.resharding",
         "dealing the tensors into other shards leaves tensor_bytes as it is",
         {.formats = formats, .reads_headers = true, .excluded = of_other_tensors},
         resharding,
         {"headers_as_tensors", Fault::undercount},
         Asks{"tensor_bytes", formats, {several_files}}},
        {"index.fallback",
         "the folder's own files count only where the index is absent or has no weight_map",
         {.formats = formats, .health = any_index_state},
         estimate_is_true,
         {"broken_index_falls_back", Fault::fail_open}},
        {"index.damage_refused",
         "every damage is refused with its code",
         {.formats = formats, .health = damaged, .manifests = Recipe::Manifests::with_an_answer},
         estimate_is_true,
         {"missing_shard_skipped", Fault::fail_open}},
        {"index.overflow",
         "2^53 - 1 bytes are counted, and one more is refused",
         {.formats = formats, .size = Recipe::Size::near_limit},
         estimate_is_true,
         {"overflow_falls_back", Fault::fail_open}},
    };
}

}  // namespace loadproof::laws
