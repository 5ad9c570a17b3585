#include "cli/terms_flags.hpp"

#include "case_file/case_schema.hpp"
#include "core/text.hpp"

namespace loadproof::cli {
namespace {

using outside::Profile;
using outside::Quantity;

template <class Enum>
void add_choice(Flags& flags, const std::string& name, std::optional<Enum>& target, const std::string& help) {
    flags.choice<Enum>(name, target, names_for(Enum{}), help);
}

std::expected<void, Stop> check_globs(const outside::Hello& hello) {
    for (const auto& patterns : {hello.features.value_or(std::vector<std::string>()), hello.without}) {
        for (const std::string& pattern : patterns) {
            if (outside::traits_matching(pattern).any()) continue;
            return usage_error(fmt::format(
                "the hello's {} matches no feature, damage or type that `loadproof check` lists", excerpt(pattern)));
        }
    }
    return {};
}

cases::Traits left_out_by(const outside::Hello& hello) {
    cases::Traits traits;
    for (std::size_t i = 0; i < cases::all_traits().size() && hello.features; ++i) {
        traits[i] = cases::all_traits()[i].kind == cases::Trait::Kind::feature;
    }
    for (const std::string& pattern : hello.features.value_or(std::vector<std::string>()))
        traits &= ~outside::traits_matching(pattern);
    for (const std::string& pattern : hello.without) traits |= outside::traits_matching(pattern);
    return traits;
}

}  // namespace

void TermsFlags::declare(Flags& flags) {
    add_choice(flags, "--format", format_, "What the estimator reads (default safetensors)");
    add_choice(flags, "--quantity", quantity_, "What it answers (default weight_bytes; bank_bytes for a table)");
    add_choice(flags, "--layout", layout_, "Its rule for banks (default uniform)");
    flags.choice<Profile>("--profile", profile_, std::to_array<std::string_view>({"full", "stat-only"}),
                          "stat-only: it reads the index and stats files, and no header");
    const auto take = [this](const std::string& typed) -> Flags::Taken {
        for (const std::string_view pattern : split(typed, ',')) {
            if (outside::traits_matching(without_.emplace_back(trimmed(pattern))).any()) continue;
            return std::unexpected(excerpt(pattern) +
                                   " matches no feature, damage or type that `loadproof check` lists");
        }
        return {};
    };
    flags.add({"--without", "FEATURE", "Leave out a feature, damage or type that it does not claim; a glob will do",
               take, true});
}

void TermsFlags::fill_in_from(const cases::Case& example, std::string_view law) {
    format_ = format_.value_or(example.format());
    layout_ = layout_.value_or(example.request.layout);
    for (std::uint8_t value = 0; const std::string_view name : names_for(Quantity{})) {
        if (!quantity_ && law.contains(fmt::format(".{}.", name))) quantity_ = static_cast<Quantity>(value);
        ++value;
    }
}

std::expected<std::vector<outside::Terms>, Stop> TermsFlags::terms(const outside::Hello* hello) const {
    outside::Terms common{.layout = layout_.value_or(cases::Layout::uniform),
                          .profile = profile_.value_or(Profile::full)};
    for (const std::string& pattern : without_) common.without |= outside::traits_matching(pattern);

    std::vector formats{format_.value_or(cases::Format::safetensors)};
    std::vector quantities{
        quantity_.value_or(formats.front() == cases::Format::table ? Quantity::bank_bytes : Quantity::weight_bytes)};
    if (hello != nullptr) {
        TRY(check_globs(*hello));
        formats = hello->formats;
        quantities = hello->quantities;
        common.layout = layout_.value_or(hello->layout.value_or(common.layout));
        common.without |= left_out_by(*hello);
    } else if (quantity_ == Quantity::residency) {
        return usage_error("only a lasting process can be asked for a residency");
    }

    std::vector<outside::Terms> all;
    for (const cases::Format format : formats) {
        for (const Quantity quantity : quantities) {
            if (format != format_.value_or(format) || quantity != quantity_.value_or(quantity)) continue;
            common.format = format;
            common.quantity = quantity;
            if (outside::goes_with(quantity, format, common.profile)) all.push_back(common);
        }
    }
    if (!all.empty()) return all;
    return usage_error(
        fmt::format("nothing can be asked with this format, quantity and profile{}: a table has only bank_bytes, and "
                    "stat-only is for safetensors' weight_bytes",
                    hello != nullptr ? " of those in the hello" : ""));
}

std::string TermsFlags::replay_words() const { return profile_ == Profile::stat_only ? " --profile stat-only" : ""; }

}  // namespace loadproof::cli
