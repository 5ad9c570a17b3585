#include "manifest/settings.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "oracle/bounded_json.hpp"

namespace loadproof::cases {
namespace {

using Config = nlohmann::json;

bool has_any_word(std::string_view name, std::string_view words) {
    return std::ranges::any_of(steps_of(words, ' '), [name](std::string_view word) { return name.contains(word); });
}

// A config that cannot be read stays as it is.
void edit_config(OpenModel& model, const std::function<void(Config&)>& edit) {
    if (model.config() == nullptr) return;
    std::string text = *model.config();
    constexpr std::string_view infinity = " Infinity";  // Python writes it, and JSON has no such word.
    for (std::size_t at = 0; (at = text.find(infinity, at)) != std::string::npos;)
        text.replace(at, infinity.size(), " 1e308");
    if (!is_plain_json(text)) return;
    Config config = Config::parse(text);
    const Config before = config;
    if (config.is_object()) edit(config);
    if (config != before) *model.config() = config.dump();
}

using EditField = std::function<void(const std::string& name, Config& value)>;

// A tower's sections are passed over, since it has layers and dimensions of its own.
void edit_fields(Config& section, const EditField& edit) {
    for (const auto& [name, value] : section.items()) {
        if (value.is_object() && !has_any_word(name, "vision audio")) edit_fields(value, edit);
        if (!value.is_object()) edit(name, value);
    }
}

void edit_counts(OpenModel& model, const std::function<void(const std::string& name, std::uint64_t& count)>& edit) {
    edit_config(model, [&edit](Config& config) {
        edit_fields(config, [&edit](const std::string& name, Config& value) {
            if (value.is_number_unsigned()) edit(name, value.get_ref<std::uint64_t&>());
        });
    });
    if (model.keys() == nullptr) return;
    for (ListedKey& key : *model.keys()) {
        if (key.name.starts_with("general.") || key.type == KeyType::f32 || key.type == KeyType::boolean) continue;
        if (!key.values) edit(key.name, key.value);
        for (std::size_t i = 0; key.values && i < key.values->size(); ++i) edit(key.name, key.values->at(i));
    }
}

bool counts_all_layers(std::string_view name) {
    return has_any_word(name, "num_hidden_layers n_layer num_layers .block_count");
}

bool counts_first_layers(std::string_view name) {
    return counts_all_layers(name) || has_any_word(name, "dense_block_count first_k_dense num_dense_layers");
}

// A list may leave out the MTP layers, which are few.
template <class List>
List with_kept_layers(const List& list, const std::vector<bool>& is_kept, List kept) {
    constexpr std::size_t most_mtp_layers = 3;
    if (list.size() > is_kept.size() || list.size() + most_mtp_layers < is_kept.size()) return list;
    for (std::size_t layer = 0; layer < list.size(); ++layer) {
        if (is_kept[layer]) kept.push_back(list[layer]);
    }
    return kept;
}

void keep_listed_layers(OpenModel& model, const std::vector<bool>& is_kept) {
    constexpr std::string_view by_layer = "layer pattern head_count feed_forward types";
    edit_config(model, [&](Config& config) {
        edit_fields(config, [&](const std::string& name, Config& value) {
            if (!has_any_word(name, by_layer)) return;
            if (value.is_array()) value = with_kept_layers(value, is_kept, Config::array());
            if (name == "hybrid_override_pattern" && value.is_string())
                value = with_kept_layers(value.get<std::string>(), is_kept, {});
        });
    });
    if (model.keys() == nullptr) return;
    for (ListedKey& key : *model.keys()) {
        if (key.values && has_any_word(key.name, by_layer)) key.values = with_kept_layers(*key.values, is_kept, {});
    }
}

std::optional<std::uint64_t> expert_number_in(std::string_view name) {
    const std::vector<std::string_view> steps = steps_of(name, '.');
    const auto experts = std::ranges::find(steps, "experts");
    return steps.end() - experts > 1 ? number_in(experts[1]) : std::nullopt;
}

}  // namespace

std::vector<std::string> setting_names(OpenModel& model) {
    std::vector<std::string> names;
    edit_config(model, [&names](Config& config) {
        for (const auto& [name, section] : config.items()) {
            const Config::json_pointer pointer = Config::json_pointer() / name;
            names.push_back(pointer.to_string());
            for (auto field = section.begin(); section.is_object() && field != section.end(); ++field)
                names.push_back((pointer / field.key()).to_string());
        }
    });
    for (const ListedKey& key : model.keys() != nullptr ? *model.keys() : std::vector<ListedKey>()) {
        if (!key.name.starts_with("split.")) names.push_back(key.name);
    }
    return names;
}

bool has_a_stated_shape(OpenModel& model) {
    bool is_stated = false;
    edit_counts(model, [&is_stated](const std::string& name, const std::uint64_t& /*count*/) {
        is_stated = is_stated || counts_all_layers(name);
    });
    return is_stated;
}

void drop_settings(OpenModel& model, const std::set<std::string>& names) {
    edit_config(model, [&names](Config& config) {
        for (const std::string& name : names) {
            const Config::json_pointer pointer(name);
            if (config.contains(pointer)) config[pointer.parent_pointer()].erase(pointer.back());
        }
    });
    if (model.keys() != nullptr)
        std::erase_if(*model.keys(), [&names](const ListedKey& key) { return names.contains(key.name); });
}

void keep_layers(OpenModel& model, std::string_view stack, const std::vector<bool>& is_kept) {
    const auto kept_below = [&is_kept](std::uint64_t end) {
        const auto within = static_cast<std::ptrdiff_t>(std::min<std::uint64_t>(end, is_kept.size()));
        return end - static_cast<std::uint64_t>(std::count(is_kept.begin(), is_kept.begin() + within, false));
    };
    model.edit_tensors([&](ListedTensor& tensor) {
        auto place = LayerPlace::named(tensor.name);
        if (!place || place->stack != stack) return true;
        if (place->number < is_kept.size() && !is_kept[place->number]) return false;
        place->number = kept_below(place->number);
        tensor.name = place->name();
        return true;
    });
    edit_counts(model, [&](const std::string& name, std::uint64_t& count) {
        if (counts_first_layers(name)) count = kept_below(count);
        if (name.ends_with(".nextn_predict_layers") && count <= is_kept.size())
            count = kept_below(is_kept.size()) - kept_below(is_kept.size() - count);
    });
    keep_listed_layers(model, is_kept);
}

std::set<std::uint64_t> dimensions_of(const Reading& reading) {
    std::set<std::uint64_t> dimensions;
    std::uint64_t experts = 0;
    for (const auto& [path, file] : reading.listed) {
        for (const ListedTensor& tensor : file.tensors) {
            dimensions.insert(tensor.shape.begin(), tensor.shape.end());
            if (const auto number = expert_number_in(tensor.name)) experts = std::max(experts, *number + 1);
        }
    }
    dimensions.insert(experts);
    return dimensions;
}

void lower_dimension(OpenModel& model, std::uint64_t from, std::uint64_t to) {
    std::uint64_t experts = 0;
    model.edit_tensors([&](ListedTensor& tensor) {
        std::ranges::replace(tensor.shape, from, to);
        if (const auto number = expert_number_in(tensor.name)) experts = std::max(experts, *number + 1);
        return true;
    });
    if (experts == from)
        model.edit_tensors([to](const ListedTensor& tensor) { return expert_number_in(tensor.name).value_or(0) < to; });

    bool were_experts_lowered = false;
    edit_counts(model, [&](const std::string& name, std::uint64_t& count) {
        if (count != from || counts_first_layers(name) || name.contains("nextn")) return;
        count = to;
        were_experts_lowered = were_experts_lowered || name.ends_with("expert_count") || name.ends_with("_experts");
    });
    edit_counts(model, [&](const std::string& name, std::uint64_t& count) {
        if (were_experts_lowered && has_any_word(name, "expert_used_count experts_per_tok"))
            count = std::min(count, to);
    });
}

}  // namespace loadproof::cases
