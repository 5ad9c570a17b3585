#include <algorithm>

#include "checkpoint/file_names.hpp"
#include "checkpoint/model_location.hpp"
#include "core/text.hpp"
#include "io/subfolder.hpp"

namespace loadproof {
namespace {

bool is_part_of_a_model(const std::string& name) {
    return is_safetensors_name(name) || is_gguf_name(name) || is_index_name(name) || name == pipeline_index_name;
}

}  // namespace

Result<std::string> model_folder_in(Source& source) {
    const std::string snapshots = "snapshots";
    const std::string main = "refs/main";
    if (TRY(source.stat(snapshots)).kind != Entry::Kind::folder) return "";
    if (std::ranges::any_of(TRY(source.list("")), is_part_of_a_model)) return "";

    std::vector<std::string> commits = TRY(source.list(snapshots));
    std::erase_if(commits, [](const std::string& name) { return name.starts_with('.'); });
    // A download by commit leaves no ref.
    if (TRY(source.stat(main)).kind == Entry::Kind::absent) {
        if (commits.size() <= 1) return commits.empty() ? "" : path_in(snapshots, commits.front());
        return refuse(Code::ambiguous, source.name(), "it has no {}, and several snapshots: {}", main, listed(commits));
    }
    const std::string ref = TRY(read_start(*TRY(source.open(main)), 256));
    if (std::ranges::count(commits, trimmed(ref)) > 0) return path_in(snapshots, trimmed(ref));
    return refuse(Code::missing_file, main, "it names the snapshot {}, which is not there", excerpt(trimmed(ref)));
}

}  // namespace loadproof
