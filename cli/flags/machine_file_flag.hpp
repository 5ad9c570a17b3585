#pragma once

#include "cli/console.hpp"
#include "machine/machine_flags.hpp"

namespace loadproof::cli {

// It is not among `MachineFlags`, since those also come from case files, which must not name a file to be read.
class MachineFileFlag {
public:
    void declare(Flags& flags);

    // Where it was given, the saved machine joins those flags.
    [[nodiscard]] Result<void> read_into(MachineFlags& flags) const;

    // For another command. Empty where it was not given.
    [[nodiscard]] std::vector<std::string> words() const;

private:
    std::optional<std::string> path_;
};

}  // namespace loadproof::cli
