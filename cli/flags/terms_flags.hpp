#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/console.hpp"
#include "core/flags.hpp"
#include "laws/terms.hpp"
#include "subjects/protocol.hpp"

namespace loadproof::cli {

// The flags that say what is asked of another estimator.
class TermsFlags {
public:
    void declare(Flags& flags);

    [[nodiscard]] const std::optional<std::string>& engine() const { return engine_; }

    [[nodiscard]] bool is_any_given() const {
        return format_ || quantity_ != nullptr || layout_ || profile_ || !without_.empty() || needs_whole_models_ ||
               loads_ || devices_ || !architectures_.empty() || needs_published_models_;
    }

    [[nodiscard]] bool names_a_quantity() const { return quantity_ != nullptr; }
    [[nodiscard]] bool asks_about_a_machine() const;
    void unless_one_is_named_take(const char* engine) { engine_ = engine_.value_or(engine); }
    void ask_for_a_rehearsal() { quantity_ = &subjects::rehearsal; }

    // What a stored case says, for whatever the flags do not.
    void fill_in_from(const cases::Case& example, std::string_view law);

    // What the flags claim for a command, or leave of an adapter's hello.
    [[nodiscard]] std::expected<subjects::Capabilities, Stop> capabilities(
        const subjects::Hello* hello = nullptr) const;

    // The quantity need not be spelt out where the finding's law has it in its name.
    [[nodiscard]] std::string replay_words(bool spells_out) const;

private:
    std::optional<cases::Format> format_;
    const subjects::Quantity* quantity_ = nullptr;
    std::optional<cases::Layout> layout_;
    std::optional<subjects::Profile> profile_;
    std::vector<std::string> without_;
    std::vector<std::string> architectures_;
    bool needs_whole_models_ = false;
    bool needs_published_models_ = false;
    std::optional<subjects::Loads> loads_;
    std::optional<std::uint64_t> devices_;
    std::optional<std::string> engine_;
};

}  // namespace loadproof::cli
