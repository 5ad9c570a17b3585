#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/console.hpp"
#include "core/flags.hpp"
#include "outside/protocol.hpp"
#include "outside/terms.hpp"

namespace loadproof::cli {

// The flags that say what is asked of another estimator.
class TermsFlags {
public:
    void declare(Flags& flags);

    [[nodiscard]] bool is_any_given() const { return format_ || quantity_ || layout_ || profile_ || !without_.empty(); }

    // What a stored case says, for whatever the flags do not.
    void fill_in_from(const cases::Case& example, std::string_view law);

    // One set for a command, and for a lasting process one for each format and quantity of its hello that the flags
    // allow.
    [[nodiscard]] std::expected<std::vector<outside::Terms>, Stop> terms(const outside::Hello* hello = nullptr) const;

    [[nodiscard]] std::string replay_words() const;

private:
    std::optional<cases::Format> format_;
    std::optional<outside::Quantity> quantity_;
    std::optional<cases::Layout> layout_;
    std::optional<outside::Profile> profile_;
    std::vector<std::string> without_;
};

}  // namespace loadproof::cli
