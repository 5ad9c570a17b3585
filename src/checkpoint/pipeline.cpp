#include <algorithm>
#include <set>

#include "checkpoint/components.hpp"
#include "checkpoint/file_names.hpp"
#include "checkpoint/readers.hpp"
#include "core/text.hpp"
#include "formats/model_config.hpp"
#include "io/subfolder.hpp"

namespace loadproof {
namespace {

// Any other class must have weights, so that a component whose files are gone cannot pass for one with none.
bool may_have_no_weights(std::string_view class_name) {
    constexpr auto kinds =
        std::to_array<std::string_view>({"Tokenizer", "Scheduler", "Processor", "Extractor", "Guidance"});
    return class_name.empty() ||
           std::ranges::any_of(kinds, [class_name](auto kind) { return class_name.contains(kind); });
}

// Each entry is `"folder": ["library", "Class"]`.
Result<std::set<std::string>> components_of(Source& source) {
    const ModelConfig index = TRY(ModelConfig::parse(*TRY(source.open(std::string(pipeline_index_name)))));
    TRY(source.list(""));  // A source that cannot be listed could not show the components.
    std::set<std::string> folders;
    for (const auto& [folder, class_name] : index.texts_in("", "1")) {
        if (folder.empty() || folder.starts_with('.') || folder.contains('/') || folder.contains('\0')) {
            return refuse(Code::unsafe_path, index.path(), "the component {} is not a plain folder name",
                          excerpt(folder));
        }
        // An audio tokenizer has weights, whatever its class is called.
        if (!folder.starts_with('_') && (!may_have_no_weights(class_name) || TRY(holds_weights(source, folder))))
            folders.insert(folder);
    }
    if (folders.empty()) return refuse(Code::no_weights, index.path(), "it names no component that has weights");
    return folders;
}

Result<Checkpoint> read_own_files(Source& component, std::string_view variant, Depth depth) {
    return read_safetensors_checkpoint(component, TRY(select_component(component, variant)), depth);
}

}  // namespace

Result<bool> holds_weights(Source& source, const std::string& folder) {
    if (TRY(source.stat(folder)).kind != Entry::Kind::folder) return false;
    return std::ranges::any_of(TRY(source.list(folder)), [](const std::string& name) {
        return is_safetensors_name(name) || is_index_name(name) || foreign_format_of(name);
    });
}

Result<Checkpoint> read_component(Source& source, const std::string& folder, std::string_view named_in,
                                  std::string_view variant, Depth depth) {
    if (TRY(source.stat(folder)).kind != Entry::Kind::folder)
        return refuse(Code::missing_file, folder, "{} names this component, and there is no such folder", named_in);
    Subfolder component(source, folder);
    return component.seen_from_parent(read_own_files(component, variant, depth));
}

Result<bool> is_pipeline(Source& source) {
    return TRY(source.has(pipeline_index_name)) && !TRY(source.has(standard_index_name));
}

Result<Checkpoint> read_pipeline(Source& source, std::string_view variant, Depth depth) {
    Checkpoint pipeline{.format = Format::safetensors, .depth = depth, .is_pipeline = true};
    for (const std::string& folder : TRY(components_of(source)))
        pipeline.add_component(folder, TRY(read_component(source, folder, pipeline_index_name, variant, depth)));
    if (variant.empty() || std::ranges::any_of(pipeline.shards, [variant](const Shard& shard) {
            return is_of_variant(base_name_of(shard.path), variant);
        }))
        return pipeline;
    return refuse(Code::no_weights, source.name(), "no component has a file of the variant {}", excerpt(variant));
}

}  // namespace loadproof
