// Reads corpus/published, which is built into the program.
#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

#include "case/paths.hpp"
#include "case/published.hpp"
#include "outline_texts.hpp"

namespace loadproof::cases {
namespace {

using enum Format;

constexpr auto all_forms = std::to_array<Form>({
    {"bf16", safetensors, 16},
    {"fp8", safetensors, 8, Quantisation::fp8_block},
    {"fp8_channels", safetensors, 8, Quantisation::fp8_channels},
    {"awq", safetensors, 5, Quantisation::awq},
    {"gptq", safetensors, 5, Quantisation::gptq},
    {"gptq_int8", safetensors, 9, Quantisation::gptq_int8},
    {"packed", safetensors, 5, Quantisation::packed},
    {"mxfp4", safetensors, 5, Quantisation::mxfp4},
    {"nvfp4", safetensors, 5, Quantisation::nvfp4},
    {"mlx", safetensors, 5, Quantisation::mlx},
    {"Q4_K_M", gguf, 5, {}, "Q4_K", "Q6_K"},
    {"Q8_0", gguf, 9, {}, "Q8_0", "Q8_0"},
    {"Q5_K_M", gguf, 6, {}, "Q5_K", "Q6_K"},
    {"Q6_K", gguf, 7, {}, "Q6_K", "Q6_K"},
    {"Q3_K_M", gguf, 4, {}, "Q3_K", "Q5_K"},
    {"Q2_K", gguf, 3, {}, "Q2_K", "Q4_K"},
    {"IQ4_XS", gguf, 5, {}, "IQ4_XS", "Q5_K"},
    {"IQ2_M", gguf, 3, {}, "IQ2_S", "IQ3_S"},
    {"Q4_0", gguf, 5, {}, "Q4_0", "Q4_0"},
    {"BF16", gguf, 16, {}, "BF16", "BF16"},
    {"MXFP4", gguf, 5, {}, "MXFP4", "MXFP4"},
});

// The word gguf stands for the quantisations that every family gets.
PublishedFamily family_in(std::span<const std::string_view> words) {
    PublishedFamily family{.architecture = words[1], .model_type = words[2] == "-" ? "" : words[2]};
    for (const std::string_view word : words.subspan(3)) {
        const std::size_t before = family.forms.size();
        for (const Form& form : all_forms) {
            const bool is_usual = form.format == gguf && form.name != "MXFP4";
            if (form.name == word || (word == "gguf" && is_usual)) family.forms.push_back(&form);
        }
        if (family.forms.size() == before) throw std::invalid_argument(fmt::format("{} is no form", word));
    }
    return family;
}

PublishedModel model_in(std::span<const std::string_view> words) {
    PublishedModel model{.name = words[0], .source = words[1], .parameters = number_in(words[2]).value()};
    for (const std::string_view word : words.subspan(3)) {
        const std::size_t equals = word.find('=');
        model.facts[word.substr(0, equals)] = equals == std::string_view::npos ? "1" : word.substr(equals + 1);
    }
    return model;
}

}  // namespace

std::uint64_t PublishedModel::size(std::string_view fact) const {
    return facts.contains(fact) ? number_in(facts.at(fact)).value() : 0;
}

std::vector<const Form*> PublishedFamily::forms_in(Format format) const {
    std::vector<const Form*> some = forms;
    std::erase_if(some, [format](const Form* form) { return form->format != format; });
    return some;
}

std::span<const PublishedFamily> published_families() {
    static const auto families = [] {
        std::vector<PublishedFamily> all;
        for (const std::string_view line :
             steps_of(std::ranges::find(published_texts, "models", &OutlineText::first)->second, '\n')) {
            if (line.empty() || line.starts_with('#')) continue;
            const std::vector<std::string_view> words = steps_of(line, ' ');
            if (words.front() == "family") {
                all.push_back(family_in(words));
            } else {
                all.back().models.push_back(model_in(words));
            }
        }
        return all;
    }();
    return families;
}

}  // namespace loadproof::cases
