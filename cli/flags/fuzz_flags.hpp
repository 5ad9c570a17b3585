#pragma once

#include <string>
#include <vector>

#include "core/flags.hpp"
#include "core/text.hpp"
#include "fuzz/stored_input.hpp"

namespace loadproof::cli {

// The flag that says which fuzz target a file is an input of, where its path does not.
class FuzzFlags {
public:
    void declare(Flags& flags) {
        const auto take = [this](const std::string& name) -> Flags::Taken {
            target_ = fuzz::target_named(name);
            if (target_ != nullptr) return {};
            return std::unexpected(excerpt(name) + " is not one of the targets that `loadproof seeds` lists");
        };
        flags.add({"--target", "NAME", "The fuzz target, for an input whose path does not name it", take});
    }

    // Empty for a file that is to be read as a case.
    [[nodiscard]] std::vector<const fuzz::Target*> targets_for(const std::string& path) const {
        return target_ != nullptr ? std::vector{target_} : fuzz::targets_for(path);
    }

private:
    const fuzz::Target* target_ = nullptr;
};

}  // namespace loadproof::cli
