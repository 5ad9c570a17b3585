#include "checkpoint/selection.hpp"

#include <algorithm>
#include <iterator>

#include "checkpoint/file_names.hpp"
#include "checkpoint/numbered_names.hpp"
#include "checkpoint/whole_model.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "formats/gguf_header.hpp"
#include "io/subfolder.hpp"

namespace loadproof {
namespace {

using Names = std::vector<std::string>;

template <class Predicate>
Names names_where(const Names& names, const Predicate& predicate) {
    Names matching;
    std::ranges::copy_if(names, std::back_inserter(matching), predicate);
    return matching;
}

// Null in the two states that fall back: no index, or an object with no weight_map key.
Result<std::optional<Selection>> select_by_index(Source& source, const std::string& index_path) {
    if (!TRY(source.has(index_path))) return std::nullopt;
    const auto file = TRY(source.open(index_path));
    SafetensorsIndex index = TRY(read_safetensors_index(*file, source.is_thread_safe()));
    if (index.files.empty()) return std::nullopt;
    return Selection{.format = Format::safetensors, .paths = index.files, .index = std::move(index)};
}

// An index under another name does not choose the files, but it can show that the folder's own are not all of them.
Result<void> check_other_indexes(Source& source, const Names& names, const Names& own) {
    const auto is_own = [&own](const std::string& path) { return std::ranges::binary_search(own, path); };
    for (const std::string& index_path : names_where(names, is_index_name)) {
        const auto indexed = TRY(select_by_index(source, index_path));
        if (!indexed || std::ranges::none_of(indexed->paths, is_own)) continue;
        const auto other = std::ranges::find_if_not(indexed->paths, is_own);
        if (other == indexed->paths.end()) continue;
        TRY(source.open(*other));
        return refuse(Code::ambiguous, source.name(),
                      "the model is either its own files, or those that {} names, with {}", index_path, *other);
    }
    return {};
}

Result<Selection> select_own_safetensors(Source& source, const Names& names) {
    Names own = names_where(names, is_safetensors_name);
    if (own.empty()) {
        const auto foreign =
            std::ranges::find_if(names, [](auto& name) { return foreign_format_of(name).has_value(); });
        return refuse(Code::no_weights, source.name(), "found no weight map, *.safetensors or *.gguf in this folder{}",
                      foreign == names.end() ? ""
                                             : fmt::format(", only {} ({}), which cannot be sized", *foreign,
                                                           foreign_format_of(*foreign).value_or("")));
    }
    if (own.size() > limits::shards) {
        return refuse(Code::over_limit, source.name(), "it has more than {} shards", grouped(limits::shards));
    }
    // Its tensors have other names, so only the file's own shows that it is the same model again.
    const auto is_for_transformers = [](const std::string& name) { return stem_of(name) == "model"; };
    if (std::ranges::any_of(own, is_for_transformers)) std::erase_if(own, is_consolidated_name);

    TRY(check_numbered_sets(own));
    TRY(check_other_indexes(source, names, own));
    return Selection{.format = Format::safetensors, .paths = std::move(own)};
}

Result<Selection> select_among(Source& source, const Names& names) {
    const Names gguf_names = names_where(names, is_gguf_name);
    const bool has_only_ggufs = !gguf_names.empty() && std::ranges::none_of(names, is_safetensors_name);
    return has_only_ggufs ? select_only_gguf(source, gguf_names) : select_own_safetensors(source, names);
}

Result<std::optional<Selection>> select_by_either_index(Source& source, std::string_view first,
                                                        std::string_view second) {
    if (auto indexed = TRY(select_by_index(source, std::string(first)))) return indexed;
    return select_by_index(source, std::string(second));
}

Names of_variant(const Names& names, std::string_view variant) {
    return names_where(names, [variant](const std::string& name) { return is_of_variant(name, variant); });
}

// Where no index says which files are the model, they must also be all there is to it.
Result<Selection> select_unindexed(Source& source, bool is_default_only,
                                   Result<Selection> (*select)(Source&, const Names&)) {
    const Names names = TRY(source.list(""));
    for (const std::string& name : names) TRY(check_not_downloading(name));
    Selection selection = TRY(select(source, is_default_only ? of_variant(names, default_variant) : names));
    TRY(check_not_outweighed(source, selection.paths, names));
    return selection;
}

Result<Selection> select_in_folder(Source& source, bool is_default_only) {
    if (auto indexed = TRY(select_by_either_index(source, standard_index_name, component_index_name)))
        return std::move(*indexed);
    if (source.can_list()) TRY(check_hub_client_is_done(source));
    return select_unindexed(source, is_default_only, select_among);
}

// Null where no weights or index here are of that variant.
Result<std::optional<Selection>> select_variant(Source& source, std::string_view variant) {
    const Names all = of_variant(TRY(source.list("")), variant);
    const Names indexes = names_where(all, is_index_name);
    if (indexes.size() > 1)
        return refuse(Code::ambiguous, source.name(), "the variant has several indexes: {}", listed(indexes));
    for (const std::string& index_path : indexes) {
        if (auto indexed = TRY(select_by_index(source, index_path))) return indexed;
    }
    for (const std::string& name : all) TRY(check_not_downloading(name));
    const Names names = names_where(all, [](const std::string& name) {
        return is_safetensors_name(name) || is_gguf_name(name) || is_index_name(name);
    });
    if (names.empty()) return std::nullopt;
    if (source.can_list()) TRY(check_hub_client_is_done(source));
    Selection selection = TRY(select_among(source, names));
    TRY(check_not_outweighed(source, selection.paths, names));
    return selection;
}

// A shard stands for the whole model that an index beside it, or its own numbered name, makes it a part of.
Result<Selection> select_around_shard(Source& source, const std::string& shard) {
    const Names names = TRY(source.list(""));
    Names indexes = names_where(names, is_index_name);
    std::ranges::stable_partition(indexes, [](const std::string& name) { return name == standard_index_name; });
    for (const std::string& index_path : indexes) {
        auto indexed = TRY(select_by_index(source, index_path));
        if (indexed && std::ranges::count(indexed->paths, shard) > 0) return std::move(*indexed);
    }
    const auto numbered = numbered_name(shard);
    Names paths = numbered ? TRY(numbered_set(*numbered, names)) : Names{shard};
    return Selection{.format = Format::safetensors, .paths = std::move(paths)};
}

Result<Selection> select_around(Source& source, const std::string& named_file) {
    if (named_file.ends_with(".safetensors")) return select_around_shard(source, named_file);
    if (is_gguf_name(named_file)) return select_gguf_parts(source, named_file);

    const auto file = TRY(source.open(named_file));
    TRY(check_not_downloading(named_file));
    if (is_piece_of_a_gguf(named_file))
        return refuse_and_advise(Code::truncated, named_file, "it is one piece of a GGUF", "Join the pieces with cat.");

    // Model stores keep GGUFs under their hash, with no extension.
    if (TRY(read_start(*file, gguf_magic.size())) == gguf_magic) return select_gguf_parts(source, named_file);

    if (const auto format = foreign_format_of(named_file)) {
        return refuse(Code::unsupported, named_file, "it is {}; safetensors and GGUF can be sized", *format);
    }
    if (!named_file.ends_with(".json")) {
        return refuse(Code::unsupported, named_file, "expected a GGUF, a .safetensors file or an index");
    }
    if (auto indexed = TRY(select_by_index(source, named_file))) return std::move(*indexed);
    if (!is_index_name(named_file)) {
        return refuse(Code::no_weights, named_file, "it has no weight_map; a layer-type table goes after --table");
    }
    return select_unindexed(source, false, select_own_safetensors);
}

}  // namespace

Result<Selection> select_files(Source& source, const Choice& choice) {
    const auto& [file, variant] = choice;
    if (!file.empty()) {
        if (variant.empty() || is_of_variant(file, variant)) return select_around(source, file);
        return refuse(Code::ambiguous, file, "this file was named, but so was the variant {}", excerpt(variant));
    }
    if (!choice.wants_a_variant()) return select_in_folder(source, is_default(variant));
    if (auto selection = TRY(select_variant(source, variant))) return std::move(*selection);
    const Names weights = names_where(TRY(source.list("")), is_weights_name);
    return refuse(Code::no_weights, source.name(), "no weights in this folder have \".{}.\" in their names{}", variant,
                  weights.empty() ? "" : "; it holds " + listed(weights, 30));
}

Result<std::optional<Selection>> select_as_configured(Source& source, const ModelConfig& config) {
    const std::string path = TRY(path_that_stays_inside(config.text("transformers_weights"), config.path()));
    if (path.empty()) return std::nullopt;
    if (!TRY(source.has(path))) {
        // A repository of GGUFs often keeps the config of the model that they were made from.
        if (source.can_list() && std::ranges::any_of(TRY(source.list("")), is_gguf_name)) return std::nullopt;
        return refuse(Code::missing_file, path, "{} gives it as transformers_weights, and it is not there",
                      config.path());
    }
    if (!path.ends_with(".json") && !is_safetensors_name(path))
        return refuse(Code::unsupported, path, "{} names it as the weights, and it is not safetensors", config.path());

    // As in transformers, an index's names start from the model's folder wherever the index lies.
    if (path.ends_with(".json")) {
        if (auto indexed = TRY(select_by_index(source, path))) return indexed;
        return refuse(Code::malformed_index, path, "{} names it as the index, and it has no weight_map", config.path());
    }
    return Selection{.format = Format::safetensors, .paths = {path}};
}

Result<Selection> select_component(Source& source, std::string_view variant) {
    const bool wants_a_variant = !variant.empty() && !is_default(variant);
    auto selection = wants_a_variant ? TRY(select_variant(source, variant)) : std::nullopt;
    if (!selection) selection = TRY(select_by_either_index(source, component_index_name, standard_index_name));
    if (selection) return std::move(*selection);
    return select_unindexed(source, is_default(variant), select_own_safetensors);
}

}  // namespace loadproof
