#pragma once

#include <array>
#include <string_view>

#include "case_file/case_file.hpp"

// The names in a case.json, once, for both reading and writing. Users store these: add, but never rename. A field that
// is left out has its default, so new fields need no new version.
namespace loadproof::cases {

template <class... Names>
constexpr auto words(Names... names) {
    return std::array<std::string_view, sizeof...(Names)>{names...};
}

constexpr auto names_for(Spelling /*tag*/) { return words("plain", "leading_dot", "doubled_slash"); }
constexpr auto names_for(Listing /*tag*/) { return words("once", "twice", "unlisted"); }
constexpr auto names_for(Storage /*tag*/) { return words("file", "link", "link_chain", "lfs_pointer"); }
constexpr auto names_for(Index /*tag*/) { return words("weight_map", "absent", "no_weight_map"); }
constexpr auto names_for(Order /*tag*/) { return words("as_listed", "reversed", "interleaved"); }
constexpr auto names_for(Architecture /*tag*/) { return words("known", "novel", "absent"); }
constexpr auto names_for(TypeSpelling /*tag*/) { return words("upper_case", "lower_case", "ids", "mixed"); }
constexpr auto names_for(Format /*tag*/) { return words("safetensors", "gguf", "table"); }
constexpr auto names_for(Named /*tag*/) { return words("usual", "folder", "index", "last_file", "link"); }
constexpr auto names_for(Layout /*tag*/) { return words("uniform", "compact"); }
constexpr auto names_for(Experts /*tag*/) { return words("auto", "device", "host"); }
constexpr auto names_for(Mixer /*tag*/) { return words("attention", "sliding", "recurrent", "feed_forward"); }
constexpr auto names_for(Mtp /*tag*/) { return words("none", "named", "past_the_end"); }
constexpr auto names_for(Variant /*tag*/) { return words("none", "file", "indexed"); }
constexpr auto names_for(Packaging /*tag*/) { return words("plain", "hub_cache", "pipeline"); }
constexpr auto names_for(PartNames /*tag*/) { return words("usual", "three_digits", "unpadded", "upper_case"); }
constexpr auto names_for(Wording /*tag*/) { return words("usual", "ollama", "per_layer", "unified", "params"); }
constexpr auto names_for(Signpost /*tag*/) {
    return words("none", "transformers_weights", "modules", "component_index");
}
constexpr auto names_for(Loading /*tag*/) { return words("as_stored", "adapter", "dequantised", "other_engine"); }
constexpr auto names_for(LayerNames /*tag*/) { return words("llama", "gpt2", "bert", "from_one", "albert"); }
constexpr auto names_for(Neighbour /*tag*/) {
    return words("none", "other_formats", "download", "copy", "consolidated", "preferred_file");
}
constexpr auto names_for(StoredFormat /*tag*/) {
    return words("bf16", "fp8_block", "q4_0", "nvfp4", "mxfp4", "ds_fp4", "awq");
}
constexpr auto names_for(TotalSize /*tag*/) {
    return words("exact", "absent", "too_small", "too_large", "as_float", "as_string");
}
constexpr auto names_for(DamageKind /*tag*/) {
    std::array<std::string_view, all_damages.size()> names;
    for (std::size_t i = 0; i < names.size(); ++i) names.at(i) = all_damages.at(i).name;
    return names;
}

template <class Enum>
    requires requires { names_for(Enum{}); }
constexpr std::string_view name_of(Enum value) {
    return names_for(value).at(std::to_underlying(value));
}

template <class Struct, class Member>
struct Field {
    const char* name;
    Member Struct::* member;
    bool is_required = false;
};

inline constexpr bool required = true;

constexpr auto fields_for(const Tensor* /*tag*/) {
    using T = Tensor;
    return std::tuple(Field{"name", &T::name, required}, Field{"dtype", &T::dtype, required},
                      Field{"shape", &T::shape, required}, Field{"copies", &T::copies}, Field{"spelling", &T::spelling},
                      Field{"listing", &T::listing});
}

constexpr auto fields_for(const Shard* /*tag*/) {
    using T = Shard;
    return std::tuple(Field{"path", &T::path, required}, Field{"storage", &T::storage},
                      Field{"header_padding", &T::header_padding}, Field{"header_metadata", &T::header_metadata},
                      Field{"tensors", &T::tensors, required});
}

constexpr auto fields_for(const StoredExperts* /*tag*/) {
    using T = StoredExperts;
    return std::tuple(Field{"format", &T::format, required}, Field{"hidden", &T::hidden, required},
                      Field{"intermediate", &T::intermediate, required}, Field{"experts", &T::experts, required},
                      Field{"layers", &T::layers, required}, Field{"leading_dense", &T::leading_dense},
                      Field{"mtp", &T::mtp}, Field{"stacked", &T::stacked}, Field{"transposed", &T::transposed},
                      Field{"ungated", &T::ungated}, Field{"short_names", &T::short_names},
                      Field{"first_layer_plain", &T::first_layer_plain}, Field{"latent", &T::latent},
                      Field{"nested_config", &T::nested_config}, Field{"quant_file", &T::quant_file},
                      Field{"odd_numbers", &T::odd_numbers}, Field{"misleading_dtype", &T::misleading_dtype},
                      Field{"large_config", &T::large_config}, Field{"no_config", &T::no_config},
                      Field{"mixed_precision", &T::mixed_precision}, Field{"flat_stack", &T::flat_stack},
                      Field{"sliced_by_rank", &T::sliced_by_rank});
}

constexpr auto fields_for(const LayerStack* /*tag*/) {
    using T = LayerStack;
    return std::tuple(Field{"names", &T::names}, Field{"layers", &T::layers, required}, Field{"missing", &T::missing},
                      Field{"has_tower", &T::has_tower});
}

constexpr auto fields_for(const Circumstances* /*tag*/) {
    using T = Circumstances;
    return std::tuple(Field{"neighbour", &T::neighbour}, Field{"signpost", &T::signpost}, Field{"loading", &T::loading},
                      Field{"stack", &T::stack});
}

constexpr auto fields_for(const SafetensorsModel* /*tag*/) {
    using T = SafetensorsModel;
    return std::tuple(Field{"index", &T::index}, Field{"total_size", &T::total_size}, Field{"order", &T::order},
                      Field{"escapes", &T::escapes}, Field{"crlf", &T::crlf},
                      Field{"byte_order_mark", &T::byte_order_mark}, Field{"shards", &T::shards, required},
                      Field{"strays", &T::strays}, Field{"experts", &T::experts}, Field{"variant", &T::variant},
                      Field{"packaging", &T::packaging}, Field{"circumstances", &T::circumstances});
}

constexpr auto fields_for(const Layer* /*tag*/) {
    using T = Layer;
    return std::tuple(Field{"gate", &T::gate}, Field{"up", &T::up}, Field{"down", &T::down}, Field{"fused", &T::fused});
}

constexpr auto fields_for(const Geometry* /*tag*/) {
    using T = Geometry;
    return std::tuple(Field{"hidden", &T::hidden, required}, Field{"intermediate", &T::intermediate, required},
                      Field{"experts", &T::experts, required}, Field{"layers", &T::layers, required});
}

constexpr auto fields_for(const GgufModel* /*tag*/) {
    using T = GgufModel;
    return std::tuple(
        Field{"architecture", &T::architecture}, Field{"mtp_layers", &T::mtp_layers}, Field{"latent", &T::latent},
        Field{"expert_biases", &T::expert_biases}, Field{"shared_experts", &T::shared_experts},
        Field{"legacy_experts", &T::legacy_experts}, Field{"dense_bytes", &T::dense_bytes}, Field{"parts", &T::parts},
        Field{"part_names", &T::part_names}, Field{"empty_first_part", &T::empty_first_part},
        Field{"alignment", &T::alignment}, Field{"version", &T::version}, Field{"big_endian", &T::big_endian},
        Field{"last_padding", &T::last_padding}, Field{"order", &T::order}, Field{"vocabulary", &T::vocabulary},
        Field{"odd_keys", &T::odd_keys}, Field{"repeated_key", &T::repeated_key},
        Field{"projector_beside", &T::projector_beside}, Field{"helpers_beside", &T::helpers_beside},
        Field{"no_tensors", &T::no_tensors}, Field{"geometry", &T::geometry, required});
}

constexpr auto fields_for(const TableModel* /*tag*/) {
    using T = TableModel;
    return std::tuple(Field{"spelling", &T::spelling}, Field{"byte_order_mark", &T::byte_order_mark},
                      Field{"geometry", &T::geometry, required});
}

constexpr auto fields_for(const Block* /*tag*/) {
    using T = Block;
    return std::tuple(Field{"mixer", &T::mixer}, Field{"kv_heads", &T::kv_heads});
}

constexpr auto fields_for(const Decoder* /*tag*/) {
    using T = Decoder;
    return std::tuple(Field{"architecture", &T::architecture, required}, Field{"heads", &T::heads},
                      Field{"head_size", &T::head_size}, Field{"key_length", &T::key_length},
                      Field{"value_length", &T::value_length}, Field{"sliding_length", &T::sliding_length},
                      Field{"window", &T::window}, Field{"period", &T::period},
                      Field{"lists_pattern", &T::lists_pattern}, Field{"listed_layers", &T::listed_layers},
                      Field{"indexer_length", &T::indexer_length}, Field{"wording", &T::wording}, Field{"mla", &T::mla},
                      Field{"tail", &T::tail}, Field{"conv_kernel", &T::conv_kernel},
                      Field{"state_size", &T::state_size}, Field{"groups", &T::groups},
                      Field{"trained_context", &T::trained_context}, Field{"lacks_a_key", &T::lacks_a_key},
                      Field{"weight_types", &T::weight_types}, Field{"blocks", &T::blocks, required});
}

constexpr auto fields_for(const CacheRequest* /*tag*/) {
    using T = CacheRequest;
    return std::tuple(Field{"context", &T::context, required}, Field{"parallel", &T::parallel},
                      Field{"type_k", &T::type_k}, Field{"type_v", &T::type_v}, Field{"ubatch", &T::ubatch},
                      Field{"kv_unified", &T::kv_unified}, Field{"swa_full", &T::swa_full},
                      Field{"with_draft", &T::with_draft}, Field{"stated_bytes", &T::stated_bytes});
}

constexpr auto fields_for(const Damage* /*tag*/) {
    return std::tuple(Field{"kind", &Damage::kind, required}, Field{"target", &Damage::target});
}

constexpr auto fields_for(const Request* /*tag*/) {
    using T = Request;
    return std::tuple(Field{"named", &T::named}, Field{"sizes_only", &T::sizes_only}, Field{"layout", &T::layout},
                      Field{"variant", &T::variant}, Field{"default_variant", &T::default_variant},
                      Field{"with_companion", &T::with_companion}, Field{"bank_format", &T::bank_format},
                      Field{"cache", &T::cache});
}

constexpr auto fields_for(const Launch* /*tag*/) {
    using T = Launch;
    return std::tuple(Field{"device_memory", &T::device_memory}, Field{"host_memory", &T::host_memory},
                      Field{"reserve", &T::reserve}, Field{"host_reserve", &T::host_reserve}, Field{"limit", &T::limit},
                      Field{"pin_budget", &T::pin_budget}, Field{"experts", &T::experts}, Field{"slots", &T::slots},
                      Field{"staging_slots", &T::staging_slots}, Field{"unified", &T::unified},
                      Field{"no_device", &T::no_device}, Field{"page", &T::page});
}

// The model stands beside these, under the name of its format.
constexpr auto fields_for(const Case* /*tag*/) {
    using T = Case;
    return std::tuple(Field{"decoder", &T::decoder}, Field{"damage", &T::damage}, Field{"request", &T::request},
                      Field{"launch", &T::launch}, Field{"on_disk", &T::on_disk});
}

// The case and the expected answer stand beside these.
constexpr auto fields_for(const CaseFile* /*tag*/) {
    using T = CaseFile;
    return std::tuple(Field{"about", &T::about}, Field{"law", &T::law}, Field{"failure", &T::failure},
                      Field{"judged_by", &T::judged_by});
}

template <class T>
concept Described = requires(const T* tag) { fields_for(tag); };

template <Described T, class Visit>
void for_each_field(const Visit& visit) {
    std::apply([&visit](const auto&... fields) { (visit(fields), ...); }, fields_for(static_cast<const T*>(nullptr)));
}

template <class T>
concept IsOptional = std::same_as<T, std::optional<typename T::value_type>>;

}  // namespace loadproof::cases
