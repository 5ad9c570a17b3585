#include <algorithm>
#include <map>
#include <set>

#include "checkpoint/file_names.hpp"
#include "checkpoint/numbered_names.hpp"
#include "checkpoint/whole_model.hpp"
#include "core/doubt.hpp"
#include "core/size_text.hpp"
#include "core/text.hpp"
#include "formats/lfs_pointer.hpp"
#include "io/subfolder.hpp"

namespace loadproof {
namespace {

// Files that would be loaded together.
struct WeightSet {
    std::vector<std::string> names;
    Bytes bytes;

    [[nodiscard]] std::string described() const {
        return fmt::format("{} ({})", listed(names, 3), in_binary_units(bytes));
    }
};

// A Git LFS pointer weighs what it declares, and a name that leads to no file weighs nothing.
Result<Bytes> weight_of(Source& source, const std::string& name) {
    const Entry entry = TRY(source.stat(name));
    const Bytes size = TRY(exact(Tally(entry.size), name, "the file"));
    if (entry.kind != Entry::Kind::file || size > largest_lfs_pointer) return size;
    const auto declared = read_lfs_pointer(*TRY(source.open(name)));
    if (!declared && is_transient(declared.error().code)) return Refused(declared.error());
    return declared.value_or(std::nullopt).value_or(size);
}

Result<WeightSet> weighed(Source& source, std::vector<std::string> names) {
    Tally total;
    for (const std::string& name : names) total += TRY(weight_of(source, name));
    const Bytes bytes = TRY(exact(total, source.name(), "its files together"));
    return WeightSet{.names = std::move(names), .bytes = bytes};
}

// All files of one foreign format are taken for one model. GGUFs are alternatives, unless they are parts of one.
Result<WeightSet> heaviest_among(Source& source, std::span<const std::string> names) {
    std::map<std::string, std::vector<std::string>> by_model;
    for (const std::string& name : names) {
        const auto format = foreign_format_of(name);
        by_model[format ? std::string(*format) : set_name_of(name)].push_back(name);
    }
    WeightSet heaviest;
    for (auto& [model, members] : by_model) {
        WeightSet set = TRY(weighed(source, std::move(members)));
        if (set.bytes > heaviest.bytes) heaviest = std::move(set);
    }
    return heaviest;
}

// Whether a file that shares its stem with a chosen one is known to be the same weights, saved in another way.
bool is_another_saving(std::string_view name) {
    const bool is_asked_for_by_name = is_consolidated_name(name) || stem_of(name) == "adapter_model";
    return is_safetensors_name(name) || (is_asked_for_by_name && !is_gguf_name(name));
}

// The same tensors in another format or layout differ by their headers.
bool outweighs(Bytes other, Bytes counted) { return other.minus_or_zero(counted) > counted.divided_down(1024); }

struct Preference {
    std::string_view loader;
    std::vector<std::string> names;
};

Result<std::vector<Preference>> preferences_in(Source& source, const Checkpoint& checkpoint) {
    std::vector<Preference> preferences;
    if (checkpoint.index && base_name_of(checkpoint.index->path) == standard_index_name)
        preferences.push_back({.loader = "transformers", .names = {std::string(single_file_name)}});
    const bool has_mistral_layout = source.can_list() && TRY(source.has(params_name));
    if (!source.can_list() || (checkpoint.index && !has_mistral_layout)) return preferences;

    const std::vector<std::string> names = TRY(source.list(""));
    const auto add = [&](std::string_view loader, const auto& is_taken) {
        preferences.push_back({.loader = loader});
        std::ranges::copy_if(names, std::back_inserter(preferences.back().names), is_taken);
    };
    if (has_mistral_layout)
        add("vLLM", [](const std::string& name) { return is_consolidated_name(name) && is_safetensors_name(name); });
    if (!checkpoint.index) add("llama.cpp", is_gguf_name);
    return preferences;
}

}  // namespace

Result<void> check_not_outweighed(Source& source, std::span<const std::string> chosen,
                                  std::span<const std::string> names) {
    if (std::ranges::any_of(chosen, is_conventional_name)) return {};
    const std::set<std::string_view> is_chosen(chosen.begin(), chosen.end());
    std::set<std::string> chosen_stems;
    for (const std::string& name : chosen) chosen_stems.insert(stem_of(name));

    std::vector<std::string> others;
    for (const std::string& name : names) {
        if (is_chosen.contains(name) || !is_weights_name(name) || name.ends_with(".json")) continue;
        // GGUFs beside a chosen one are its projectors and adapters, or it would not have been chosen.
        if (is_gguf_name(name) && is_gguf_name(chosen.front())) continue;
        if (chosen_stems.contains(stem_of(name)) && is_another_saving(name)) continue;
        others.push_back(name);
    }
    if (others.empty()) return {};

    const WeightSet own = TRY(weighed(source, {chosen.begin(), chosen.end()}));
    const WeightSet heaviest = TRY(heaviest_among(source, others));
    if (!outweighs(heaviest.bytes, own.bytes)) return {};
    return refuse(Code::ambiguous, source.name(), "it holds {}, and the larger {}", own.described(),
                  heaviest.described());
}

Result<std::optional<Warning>> doubt_of_preferred_weights(Source& source, const Checkpoint& checkpoint) {
    const Bytes counted_bytes = TRY(weight_bytes_of(checkpoint));
    for (const auto& [loader, names] : TRY(preferences_in(source, checkpoint))) {
        const WeightSet preferred = TRY(heaviest_among(source, names));
        if (!outweighs(preferred.bytes, counted_bytes)) continue;
        return warning_of(Doubt::other_weights_preferred,
                          fmt::format("{} would load {}, and not the {} that is counted", loader, preferred.described(),
                                      in_binary_units(counted_bytes)));
    }
    return std::nullopt;
}

}  // namespace loadproof
