#include "cli/subject_flags.hpp"

#include "core/text.hpp"
#include "laws/planted/planted.hpp"

namespace loadproof::cli {

void SubjectFlags::declare_planted(Flags& flags) {
    const auto take = [this](const std::string& name) -> Flags::Taken {
        if (const laws::PlantedBug* bug = laws::planted_bug_named(name)) {
            subject_ = bug->subject;
            planted_ = name;
            return {};
        }
        std::vector<std::string> names;
        for (const laws::PlantedBug& bug : laws::planted_bugs()) names.emplace_back(bug.name);
        return std::unexpected(fmt::format("{} is not one of {}", excerpt(name), listed(names, names.size())));
    };
    flags.add({"--planted", "BUG", "Use the reference with a known bug planted in it, such as own_files_only", take});
}

std::string SubjectFlags::replay_words() const { return planted_.empty() ? "" : " --planted " + planted_; }

}  // namespace loadproof::cli
