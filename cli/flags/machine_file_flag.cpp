#include "cli/flags/machine_file_flag.hpp"

#include "core/limits.hpp"
#include "io/text_file.hpp"
#include "report/machine_file.hpp"
#include "runner/stored_case.hpp"

namespace loadproof::cli {

void MachineFileFlag::declare(Flags& flags) {
    flags.add({"--machine", "FILE", "A machine that `loadproof machine` saved, in place of this one",
               [this](const std::string& typed) -> Flags::Taken {
                   if (path_.emplace(typed).empty()) return std::unexpected("give the path of a machine file");
                   return {};
               }});
}

Result<void> MachineFileFlag::read_into(MachineFlags& flags) const {
    if (!path_) return {};
    TextFile file(*path_, TRY(runner::read_small_file(*path_, limits::machine_file_bytes)));
    flags.saved = TRY(read_machine_file(file));
    return {};
}

std::vector<std::string> MachineFileFlag::words() const {
    return path_ ? std::vector<std::string>{"--machine", *path_} : std::vector<std::string>();
}

}  // namespace loadproof::cli
