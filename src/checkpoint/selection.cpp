#include "checkpoint/selection.hpp"

#include <algorithm>
#include <iterator>

#include "checkpoint/file_names.hpp"
#include "checkpoint/gguf_selection.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "formats/gguf_header.hpp"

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
    if (TRY(source.stat(index_path)).kind == Entry::Kind::absent) return std::nullopt;
    const auto file = TRY(source.open(index_path));
    SafetensorsIndex index = TRY(read_safetensors_index(*file));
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
    TRY(check_numbered_sets(own));
    TRY(check_other_indexes(source, names, own));
    return Selection{.format = Format::safetensors, .paths = std::move(own)};
}

Result<Bytes> bytes_in(Source& source, const Names& names) {
    Tally total;
    for (const std::string& name : names) total += Tally(TRY(source.stat(name)).size);
    return exact(total, source.name(), "its files together");
}

Result<Selection> select_among(Source& source, const Names& names) {
    const Names gguf_names = names_where(names, is_gguf_name);
    if (gguf_names.empty()) return select_own_safetensors(source, names);
    if (std::ranges::none_of(names, is_safetensors_name)) return select_only_gguf(source, gguf_names);

    // A GGUF is usually made from the safetensors beside it. If it is the larger, they may be only an adapter.
    Selection own = TRY(select_own_safetensors(source, names));
    const Bytes own_bytes = TRY(bytes_in(source, own.paths));
    for (const std::string& name : gguf_names) {
        if (TRY(source.stat(name)).size <= own_bytes.count()) continue;
        return refuse(Code::ambiguous, source.name(), "it holds {}, and the larger {}", listed(own.paths), name);
    }
    return own;
}

Result<Selection> select_in_folder(Source& source) {
    if (auto indexed = TRY(select_by_index(source, std::string(standard_index_name)))) return std::move(*indexed);
    return select_among(source, TRY(source.list("")));
}

// Null where no weights or index here are of that variant.
Result<std::optional<Selection>> select_variant(Source& source, std::string_view variant) {
    const Names names = names_where(TRY(source.list("")), [variant](const std::string& name) {
        return is_of_variant(name, variant) && (is_safetensors_name(name) || is_gguf_name(name) || is_index_name(name));
    });
    if (names.empty()) return std::nullopt;
    const Names indexes = names_where(names, is_index_name);
    if (indexes.size() > 1)
        return refuse(Code::ambiguous, source.name(), "the variant has several indexes: {}", listed(indexes));
    for (const std::string& index_path : indexes) {
        if (auto indexed = TRY(select_by_index(source, index_path))) return indexed;
    }
    return TRY(select_among(source, names));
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
    if (is_gguf_name(named_file)) return select_gguf_parts(named_file);

    // Model stores keep GGUFs under their hash, with no extension.
    const auto file = TRY(source.open(named_file));
    if (TRY(read_start(*file, gguf_magic.size())) == gguf_magic) return select_gguf_parts(named_file);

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
    return select_own_safetensors(source, TRY(source.list("")));
}

}  // namespace

Result<Selection> select_files(Source& source, const Choice& choice) {
    const auto& [file, variant] = choice;
    if (variant.empty()) return file.empty() ? select_in_folder(source) : select_around(source, file);
    if (!file.empty()) {
        if (is_of_variant(file, variant)) return select_around(source, file);
        return refuse(Code::ambiguous, file, "this file was named, but so was the variant {}", excerpt(variant));
    }
    if (auto selection = TRY(select_variant(source, variant))) return std::move(*selection);
    return refuse(Code::no_weights, source.name(), "no weights in this folder have \".{}.\" in their names", variant);
}

Result<Selection> select_component(Source& source, std::string_view variant) {
    auto selection = variant.empty() ? std::nullopt : TRY(select_variant(source, variant));
    for (const std::string_view index_path : {component_index_name, standard_index_name}) {
        if (!selection) selection = TRY(select_by_index(source, std::string(index_path)));
    }
    return selection ? std::move(*selection) : select_own_safetensors(source, TRY(source.list("")));
}

}  // namespace loadproof
