// Reads the files of corpus/outlines, which are built into the program.
#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

#include "case/config_types.hpp"
#include "case/paths.hpp"
#include "outline_texts.hpp"

namespace loadproof::cases {
namespace {

#define LOADPROOF_WORD(name) #name " "
constexpr std::string_view behaviour_names = LOADPROOF_BEHAVIOURS(LOADPROOF_WORD);
#undef LOADPROOF_WORD

std::vector<std::string_view> words_in(std::string_view line) {
    std::vector<std::string_view> words = steps_of(line, ' ');
    std::erase(words, "");
    return words;
}

// The choices have spaces between, and are in the order of the enumeration.
template <class Enum>
Enum one_among(std::string_view choices, std::string_view word) {
    const std::vector<std::string_view> all = words_in(choices);
    const auto found = std::ranges::find(all, word);
    if (found == all.end()) throw std::invalid_argument(fmt::format("{} is not one of: {}", word, choices));
    return static_cast<Enum>(found - all.begin());
}

Names names_of_variables() {
    Names names;
    for (const std::string_view name : words_in(outline_variables))
        names.emplace(name, [place = names.size()](auto all) { return all[place]; });
    return names;
}

OutlineRow row_of(std::string_view line, const Names& names) {
    constexpr std::string_view kinds =
        "count counts hashes by_block flag flags indexed fraction text matrix f32 experts";
    const std::size_t condition = line.find(" if ");
    const std::vector<std::string_view> words = words_in(line.substr(0, condition));
    OutlineRow row{.kind = one_among<OutlineRow::Kind>(kinds, words.at(0)), .name = words.at(1)};
    if (condition != std::string_view::npos) row.condition = parse_expression(line.substr(condition + 4), names);
    if (row.kind == OutlineRow::Kind::fraction || row.kind == OutlineRow::Kind::text) {
        if (words.size() > 2) row.text = {words[2].begin(), words.back().end()};
        return row;
    }
    for (const std::string_view word : std::span(words).subspan(2)) row.values.push_back(parse_expression(word, names));
    if (row.values.empty() != (row.kind == OutlineRow::Kind::experts))
        throw std::invalid_argument("its values are amiss");
    return row;
}

void take_line(Outline& outline, Names& names, std::string_view line) {
    const std::vector<std::string_view> words = words_in(line);
    const std::string_view first = words.at(0);
    const std::string_view second = words.at(1);
    if (first == "traits") {
        for (const std::string_view word : std::span(words).subspan(1))
            outline.behaviours |= 1U << one_among<unsigned>(behaviour_names, word);
    } else if (first == "let") {
        names.emplace(second, parse_expression({second.end(), line.end()}, names));
    } else if (first == "recurrence") {
        outline.recurrence = one_among<Recurrence>("none mamba mamba2 delta_net convolution rwkv kda", second);
    } else if (first == "tying") {
        outline.tying = one_among<Tying>("either always never", second);
    } else if (first == "experts_in") {
        outline.experts =
            one_among<ExpertsIn>("none all all_or_none all_past_the_dense every_nth feed_forward_blocks", second);
    } else if (first == "config") {
        outline.model_type = second;
    } else if (words.size() == 2 && number_in(second)) {
        const std::array numbers{&outline.sliding_period, &outline.own_window, &outline.depth_step,
                                 &outline.least_vocabulary};
        *numbers.at(one_among<std::size_t>("sliding_period own_window depth_step least_vocabulary", first)) =
            *number_in(second);
    } else {
        outline.rows.push_back(row_of(line, names));
    }
}

void take_line(ConfigType& type, const Names& names, std::string_view line) {
    constexpr std::string_view parts =
        "slides lists_layers lists_mlps has_no_head dense_first may_be_dense mtp_past_the_end named_mtp has_no_class "
        "wraps_its_text";
    const std::vector<std::string_view> words = words_in(line);
    if (words.at(0) == "traits") {
        for (const std::string_view word : std::span(words).subspan(1))
            type.parts |= 1U << one_among<unsigned>(parts, word);
    } else if (words[0] == "experts_are") {
        type.experts = one_among<ExpertStyle>("none numbered short_names stacked transposed linear", words.at(1));
    } else if (words[0] == "architecture" || words[0] == "layers") {
        (words[0] == "layers" ? type.layers : type.architecture) = words.at(1);
    } else {
        type.rows.push_back(row_of(line, names));
    }
}

struct Writer {
    std::string_view name;
    std::vector<std::string_view> families;  // Of the lines that follow.
    std::vector<Extra> extras;
};

void take_line(Writer& writer, const Names& names, std::string_view line) {
    if (!line.starts_with("for ")) return writer.extras.push_back({writer.families, row_of(line, names)});
    writer.families = words_in(line.substr(4));
}

template <class Parsed>
Parsed parse_one(std::string_view name, std::string_view text) {
    static const Names variables = names_of_variables();
    Parsed parsed{.name = name};
    Names names = variables;
    for (const std::string_view line : steps_of(text, '\n')) {
        try {
            if (!line.empty() && !line.starts_with('#')) take_line(parsed, names, line);
        } catch (const std::exception& error) {
            throw std::invalid_argument(fmt::format("the outline of {}, at '{}': {}", name, line, error.what()));
        }
    }
    return parsed;
}

template <class Parsed>
std::vector<Parsed> parse_all(std::span<const OutlineText> texts) {
    std::vector<Parsed> all;
    for (const auto& [name, text] : texts) all.push_back(parse_one<Parsed>(name, text));
    std::ranges::sort(all, {}, &Parsed::name);
    return all;
}

}  // namespace

Outline Outline::parse(std::string_view name, std::string_view text) { return parse_one<Outline>(name, text); }

std::span<const Outline> all_outlines() {
    static const auto outlines = parse_all<Outline>(outline_texts);
    return outlines;
}

std::span<const ConfigType> all_config_types() {
    static const auto types = [] {
        auto all = parse_all<ConfigType>(config_type_texts);
        std::ranges::stable_partition(all, [](const ConfigType& type) { return type.name == "llama"; });
        return all;
    }();
    return types;
}

std::span<const Extra> all_extras(bool is_of_a_gguf) {
    static const auto writers = parse_all<Writer>(writer_texts);
    return std::ranges::find(writers, is_of_a_gguf ? "gguf" : "transformers", &Writer::name)->extras;
}

const ConfigType* config_type_named(std::string_view name) {
    const auto found = std::ranges::find(all_config_types(), name, &ConfigType::name);
    return found == all_config_types().end() ? nullptr : &*found;
}

}  // namespace loadproof::cases
