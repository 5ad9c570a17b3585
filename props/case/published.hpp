// The shapes of published models, from corpus/published. Cases are made of them, and drawn around them.
#pragma once

#include <map>
#include <span>

#include "case/case.hpp"

namespace loadproof::cases {

// One way in which a family is distributed.
struct Form {
    std::string_view name;
    Format format{};
    std::uint64_t bits = 16;  // For each weight, roughly.
    Quantisation quantisation{};
    std::string_view type;        // Of most of a GGUF's matrices,
    std::string_view wider_type;  // and of the others.
};

struct PublishedModel {
    std::string_view name;
    std::string_view source;
    std::uint64_t parameters = 0;  // As the Hub counts them. Zero where that is not known.
    std::map<std::string_view, std::string_view> facts;

    // Zero where it has no such size.
    [[nodiscard]] std::uint64_t size(std::string_view fact) const;
};

struct PublishedFamily {
    std::string_view architecture;
    std::string_view model_type;  // Empty where it has only GGUF forms.
    std::vector<const Form*> forms;
    std::vector<PublishedModel> models;

    [[nodiscard]] std::vector<const Form*> forms_in(Format format) const;

    // A whole model in files of the usual size, with no tokenizer, no extras and the plainest cache.
    [[nodiscard]] Case case_of(const PublishedModel& model, const Form& form) const;
};

[[nodiscard]] std::span<const PublishedFamily> published_families();

// What a case that must keep a published shape shrinks toward.
[[nodiscard]] Case plainest_published(Format format);

// Takes away a model's published name if it no longer has the sizes that it had before.
void keep_its_name_true(Case& example, const Case& before);

}  // namespace loadproof::cases
