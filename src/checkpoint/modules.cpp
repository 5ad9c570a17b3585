#include <algorithm>
#include <set>

#include "checkpoint/components.hpp"
#include "core/text.hpp"
#include "formats/module_list.hpp"
#include "io/subfolder.hpp"

namespace loadproof {
namespace {

// So that a module whose files are gone cannot pass for one that has none, as pooling has.
bool must_have_weights(std::string_view class_name) {
    return has_word(
        "Transformer MLMTransformer CLIPModel Dense LayerNorm CNN LSTM StaticEmbedding WordEmbeddings "
        "WeightedLayerPooling SparseAutoEncoder SparseStaticEmbedding",
        class_name);
}

// A router keeps a module for each of its routes in a folder of its own.
Result<std::vector<Module>> routes_of(Source& source, const Module& router) {
    for (const std::string_view name : {"router_config.json", "config.json"}) {
        const auto config = TRY(ModelConfig::read(source, path_in(router.folder, name)));
        if (!config) continue;
        std::vector<Module> routes;
        for (const auto& [folder, type] : config->texts_in("types", "")) {
            routes.push_back({.folder = path_in(router.folder, TRY(path_that_stays_inside(folder, config->path()))),
                              .class_name = type.substr(type.rfind('.') + 1)});
        }
        return routes;
    }
    return refuse(Code::missing_file, path_in(router.folder, "router_config.json"),
                  "{} has a router, whose modules this file would name", module_list_name);
}

Result<std::set<std::string>> folders_with_weights(Source& source) {
    std::vector<Module> modules;
    for (const Module& listed : TRY(read_module_list(*TRY(source.open(std::string(module_list_name)))))) {
        const bool is_router = has_word("Router Asym", listed.class_name);
        std::ranges::copy(is_router ? TRY(routes_of(source, listed)) : std::vector{listed},
                          std::back_inserter(modules));
    }
    std::set<std::string> folders;
    for (const auto& [folder, class_name] : modules) {
        const bool is_needed = folder.empty() || must_have_weights(class_name);
        // A web server cannot show whether a folder holds weights, so any that may is asked for.
        const bool is_unseen = !source.can_list() && !has_word("Pooling Normalize Dropout", class_name);
        if (is_needed || is_unseen || TRY(holds_weights(source, folder))) folders.insert(folder);
    }
    return folders;
}

}  // namespace

Result<Checkpoint> read_modules(Source& source, const std::string& variant, Depth depth, ReadModel read_main) {
    std::set<std::string> folders = TRY(folders_with_weights(source));
    const bool has_main_module = folders.empty() || folders.erase("") > 0;

    Checkpoint model{.format = Format::safetensors, .depth = depth, .is_pipeline = true};
    if (has_main_module) model = TRY(read_main(source, {.variant = variant}, depth));
    if (model.format == Format::gguf) return model;  // Its converter has put the modules in it.
    model.has_a_module_list = true;
    for (const std::string& folder : folders)
        model.add_component(folder, TRY(read_component(source, folder, module_list_name, variant, depth)));
    return model;
}

}  // namespace loadproof
