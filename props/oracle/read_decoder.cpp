#include <algorithm>

#include <nlohmann/json.hpp>

#include "case/config_types.hpp"
#include "case/paths.hpp"
#include "oracle/bounded_json.hpp"
#include "oracle/reading.hpp"

namespace loadproof::cases {
namespace {

// As the model states it. Zero is for what it does not.
struct Stated {
    const Outline* outline = nullptr;
    std::uint64_t embedding = 0;
    std::uint64_t heads = 0;
    std::vector<std::uint64_t> kv_heads;
    std::uint64_t key_length = 0;
    std::uint64_t window = 0;
    std::uint64_t tail = 0;
    bool has_mla = false;
    std::uint64_t context = 0;
};

Stated stated_by(const std::vector<ListedKey>& keys) {
    const auto architecture = std::ranges::find(keys, "general.architecture", &ListedKey::name);
    if (architecture == keys.end()) return {};
    const auto name_of = [&](const char* key) { return architecture->text + '.' + key; };
    const auto count = [&](const char* key) { return count_among(keys, name_of(key)).value_or(0); };
    const auto kv_heads = std::ranges::find(keys, name_of("attention.head_count_kv"), &ListedKey::name);
    const bool lists_kv_heads = kv_heads != keys.end() && kv_heads->values;
    return {.outline = outline_of(architecture->text == "gptoss" ? "gpt-oss" : architecture->text),
            .embedding = count("embedding_length"),
            .heads = count("attention.head_count"),
            .kv_heads = lists_kv_heads ? *kv_heads->values : std::vector{count("attention.head_count_kv")},
            .key_length = count("attention.key_length"),
            .window = count("attention.sliding_window"),
            .tail = count("nextn_predict_layers") + count("attention.shared_kv_layers"),
            .has_mla = count("attention.key_length_mla") > 0,
            .context = count("context_length")};
}

Stated stated_by(const Node& config) {
    const auto outer = parse_bounded_json(config.head);
    if (!outer || !outer->is_object()) return {};
    const auto& fields = outer->contains("text_config") ? outer->at("text_config") : *outer;
    const auto count = [&fields](const char* key) {
        return fields.contains(key) && fields[key].is_number_unsigned() ? fields[key].get<std::uint64_t>() : 0;
    };
    const bool has_a_type = fields.contains("model_type") && fields["model_type"].is_string();
    const ConfigType* type = has_a_type ? config_type_named(fields["model_type"].get<std::string>()) : nullptr;
    return {.outline = type != nullptr ? outline_of(type->architecture) : nullptr,
            .embedding = count("hidden_size"),
            .heads = count("num_attention_heads"),
            .kv_heads = {count("num_key_value_heads")},
            .key_length = count("head_dim"),
            .window = count("sliding_window"),
            .tail = count("num_kv_shared_layers"),
            .has_mla = count("kv_lora_rank") > 0,
            .context = count("max_position_embeddings")};
}

Stated stated_in(const Reading& reading) {
    if (!reading.is_healthy()) return {};
    if (reading.files.format == Format::gguf) return stated_by(reading.listed.at(reading.files.paths.front()).keys);
    const Node* config = reading.image.node_behind(inside(reading.files.folder, "config.json"));
    return config != nullptr ? stated_by(*config) : Stated();
}

}  // namespace

std::uint64_t trained_context_of(const Reading& reading) { return stated_in(reading).context; }

Traits traits_of_its_decoder(const Reading& reading) {
    using enum Feature;
    Stated it = stated_in(reading);
    if (it.outline == nullptr) return {};
    std::erase(it.kv_heads, 0);
    const bool can_slide =
        it.outline->sliding_period > 0 || it.outline->has_any(lists_sliding | all_slide | needs_window);
    const auto is_grouped = [&it](std::uint64_t kv_heads) { return kv_heads < it.heads && !it.has_mla; };

    Traits traits;
    traits[trait_of(grouped_heads)] = std::ranges::any_of(it.kv_heads, is_grouped);
    traits[trait_of(per_layer_heads)] =
        std::ranges::adjacent_find(it.kv_heads, std::not_equal_to()) != it.kv_heads.end();
    traits[trait_of(stated_head_length)] = it.key_length > 0 && Wide{it.key_length} * it.heads != it.embedding;
    traits[trait_of(sliding_window)] = can_slide && (it.window > 0 || it.outline->has(slides_unasked));
    traits[trait_of(mla)] = it.has_mla;
    traits[trait_of(recurrent_state)] = it.outline->recurrence != Recurrence::none;
    traits[trait_of(uncached_tail)] = it.tail > 0;
    return traits;
}

}  // namespace loadproof::cases
