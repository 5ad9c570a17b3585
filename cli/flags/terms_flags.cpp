#include "cli/flags/terms_flags.hpp"

#include <fmt/core.h>

#include "case_file/case_schema.hpp"
#include "core/text.hpp"
#include "engines/registry/registry.hpp"

namespace loadproof::cli {
namespace {

using subjects::Profile;
using subjects::Quantity;

constexpr auto loads_names = std::to_array<std::string_view>({"index", "folder"});

std::string quantity_names(char separator) {
    std::string names;
    for (const Quantity& quantity : subjects::all_quantities) names += fmt::format("{}{}", separator, quantity.name);
    return names.substr(1);
}

std::string matches_no_architecture(std::string_view glob) {
    return excerpt(glob) + " matches no architecture or model type that `loadproof generate` knows";
}

// A hello may name more than this release knows. The flags have the last word.
std::expected<cases::Claims, Stop> claims_of(const std::vector<std::string>& globs) {
    cases::Claims claims;
    bool is_any_known = globs.empty();
    for (const std::string& glob : globs) is_any_known = claims.add(glob) || is_any_known;
    if (is_any_known) return claims;
    return usage_error("the hello's " + matches_no_architecture(globs.front()));
}

std::expected<void, Stop> check_globs(const subjects::Hello& hello) {
    for (const auto& patterns : {hello.features.value_or(std::vector<std::string>()), hello.without}) {
        for (const std::string& pattern : patterns) {
            if (laws::traits_matching(pattern).any()) continue;
            return usage_error(fmt::format(
                "the hello's {} matches no feature, damage or type that `loadproof check --list-features` lists",
                excerpt(pattern)));
        }
    }
    return {};
}

cases::Traits left_out_by(const subjects::Hello& hello) {
    cases::Traits traits;
    for (std::size_t i = 0; i < cases::all_traits().size() && hello.features; ++i) {
        traits[i] = cases::all_traits()[i].kind == cases::Trait::Kind::feature;
    }
    for (const std::string& pattern : hello.features.value_or(std::vector<std::string>()))
        traits &= ~laws::traits_matching(pattern);
    for (const std::string& pattern : hello.without) traits |= laws::traits_matching(pattern);
    return traits;
}

const Quantity& usual_quantity_of(std::optional<cases::Format> format) {
    if (format == cases::Format::machine) return subjects::quantity_named("host_free_bytes");
    return subjects::quantity_named(format == cases::Format::table ? "bank_bytes" : "weight_bytes");
}

std::string why_nothing_is_asked(const subjects::Capabilities& can) {
    if (can.formats.empty() || can.quantities.empty()) return "the adapter's hello does not offer them";
    if (can.profile == Profile::stat_only) return "stat-only is for the weight_bytes of a checkpoint";
    if (can.formats.front() == cases::Format::machine || can.quantities.front()->is_of_a_machine)
        return "a machine's quantities go with no other format, and a model's need one";
    if (can.formats.front() == cases::Format::table) return "a table has only bank_bytes";
    return fmt::format("{} loads only {}", can.serving.engine, name_of(laws::format_loaded_by(can.serving.engine)));
}

}  // namespace

void TermsFlags::declare(Flags& flags) {
    const auto take_quantity = [this](const std::string& typed) -> Flags::Taken {
        if (!has_word(quantity_names(' '), typed))
            return std::unexpected(excerpt(typed) + " is not one of " + quantity_names('|'));
        quantity_ = &subjects::quantity_named(typed);
        return {};
    };
    flags.choice<cases::Format>("--format", format_, names_for(cases::Format{}),
                                "What the estimator reads (default safetensors; for GPUs, what the engine loads)");
    flags.add({"--quantity", quantity_names('|'), "What it answers (default weight_bytes; bank_bytes for a table)",
               take_quantity});
    flags.choice<cases::Layout>("--layout", layout_, names_for(cases::Layout{}),
                                "Its rule for banks (default uniform)");
    flags.choice<Profile>("--profile", profile_, std::to_array<std::string_view>({"full", "stat-only"}),
                          "stat-only: it reads the index and stats files, and no header");
    flags.choice<subjects::Loads>("--loads", loads_, loads_names,
                                  "Its engine loads the files that the index names, or all in the folder");
    const auto take_engine = [this](const std::string& typed) -> Flags::Taken {
        engine_ = typed;
        if (engine_named(typed) != nullptr) return {};
        return std::unexpected(fmt::format("{} is not one of {}", excerpt(typed), separated(engine_names(), "|")));
    };
    flags.add({"--engine", "NAME",
               "Only that engine's laws; for a command, whose rules it is held to (default llama.cpp)", take_engine});
    flags.number("--devices", devices_, {1, cases::most_serving_gpus},
                 "How many GPUs a fit is asked about (default 1)");
    flags.toggle("--whole-models", needs_whole_models_,
                 "Ask only about whole models, with every tensor and a real config");
    flags.choice<bool>("--models", needs_published_models_, std::to_array<std::string_view>({"all", "published"}),
                       "published: ask only about published models' own shapes (default all)");
    const auto take_architecture = [this](const std::string& typed) -> Flags::Taken {
        for (const std::string_view glob : split(typed, ',')) {
            if (!cases::Claims().add(architectures_.emplace_back(trimmed(glob))))
                return std::unexpected(matches_no_architecture(glob));
        }
        return {};
    };
    flags.add({"--architecture", "GLOB", "An architecture or model type that it claims (default all)",
               take_architecture, true});
    const auto take = [this](const std::string& typed) -> Flags::Taken {
        for (const std::string_view pattern : split(typed, ',')) {
            if (laws::traits_matching(without_.emplace_back(trimmed(pattern))).any()) continue;
            return std::unexpected(excerpt(pattern) +
                                   " matches no feature, damage or type that `loadproof check --list-features` lists");
        }
        return {};
    };
    flags.add({"--without", "FEATURE", "Leave out a feature, damage or type that it does not claim; a glob will do",
               take, true});
}

void TermsFlags::fill_in_from(const cases::Case& example, std::string_view law) {
    format_ = format_.value_or(example.format());
    layout_ = layout_.value_or(example.request.layout);
    if (example.serving && !engine_ && engine_named(example.serving->engine) != nullptr &&
        engine_named(example.serving->engine)->needs_cuda)
        engine_ = example.serving->engine;
    for (const Quantity& quantity : subjects::all_quantities) {
        if (quantity_ == nullptr && law.contains(fmt::format(".{}.", quantity.name))) quantity_ = &quantity;
    }
}

std::expected<subjects::Capabilities, Stop> TermsFlags::capabilities(const subjects::Hello* hello) const {
    const Quantity& usual = usual_quantity_of(format_);
    const cases::Serving serving{.engine = engine_.value_or(cases::Serving().engine), .gpus = devices_.value_or(1)};
    const bool needs_gpus = quantity_ != nullptr && quantity_->needs_gpus;
    cases::Format usual_format = needs_gpus ? laws::format_loaded_by(serving.engine) : cases::Format::safetensors;
    if (asks_about_a_machine()) usual_format = cases::Format::machine;
    subjects::Capabilities can{
        .formats = {format_.value_or(usual_format)},
        .quantities = {quantity_ != nullptr ? quantity_ : &usual},
        .layout = layout_.value_or(cases::Layout::uniform),
        .profile = profile_.value_or(Profile::full),
        .needs_published_models = needs_published_models_,
        .claims = TRY(claims_of(hello != nullptr && architectures_.empty() ? hello->architectures : architectures_)),
        .loads = loads_,
        .serving = serving};
    can.needs_whole_models = needs_whole_models_ || needs_published_models_ || can.claims.are_stated();
    for (const std::string& pattern : without_) can.without |= laws::traits_matching(pattern);
    if (hello != nullptr) {
        TRY(check_globs(*hello));
        can.formats = hello->formats;
        can.quantities = hello->quantities;
        std::erase_if(can.formats, [this](cases::Format each) { return format_ && each != format_; });
        std::erase_if(can.quantities,
                      [this](const Quantity* each) { return quantity_ != nullptr && each != quantity_; });
        can.layout = layout_.value_or(hello->layout.value_or(can.layout));
        can.without |= left_out_by(*hello);
    } else if (can.quantities.front()->is_a_placement) {
        return usage_error("only a lasting process can be asked for a residency");
    }
    const bool is_told_the_gpus = std::ranges::any_of(
        can.quantities, [](const Quantity* each) { return each->name == "fits" || each == &subjects::rehearsal; });
    if (devices_ > 1U && !is_told_the_gpus)
        return usage_error("--devices goes with --quantity fits, or with --rehearse");
    if (!laws::terms_of(can).empty()) return can;
    return usage_error("nothing can be asked with this format, quantity and profile: " + why_nothing_is_asked(can));
}

bool TermsFlags::asks_about_a_machine() const {
    return quantity_ != nullptr ? quantity_->is_of_a_machine : format_ == cases::Format::machine;
}

std::string TermsFlags::replay_words(bool spells_out) const {
    const std::string quantity = quantity_ != nullptr && quantity_ != &subjects::rehearsal && spells_out
                                     ? fmt::format(" --quantity {}", quantity_->name)
                                     : "";
    return quantity +
           (needs_whole_models_ || needs_published_models_ || !architectures_.empty() ? " --whole-models" : "") +
           (profile_ == Profile::stat_only ? " --profile stat-only" : "") +
           (loads_ ? fmt::format(" --loads {}", loads_names.at(std::to_underlying(*loads_))) : "");
}

}  // namespace loadproof::cli
