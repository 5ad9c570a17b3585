#include "checkpoint/model_location.hpp"

#include <algorithm>
#include <filesystem>

#include "checkpoint/file_names.hpp"
#include "formats/safetensors_index.hpp"
#include "io/subfolder.hpp"

namespace loadproof {

Result<std::optional<std::string>> indexed_folder_above(Source& root, std::string_view path) {
    if (!is_safetensors_name(path)) return std::nullopt;
    for (std::string_view folder = folder_of(path); !folder.empty();) {
        folder = folder_of(folder);
        const std::string index_path = path_in(folder, standard_index_name);
        if (TRY(root.stat(index_path)).kind == Entry::Kind::absent) continue;
        const SafetensorsIndex index = TRY(read_safetensors_index(*TRY(root.open(index_path))));
        if (std::ranges::count(index.files, path.substr(folder.empty() ? 0 : folder.size() + 1)) > 0)
            return std::string(folder);
    }
    return std::nullopt;
}

Result<Location> locate_model(const std::string& path) {
    Location location = TRY(locate(path));
    if (location.file.empty()) return location;

    std::error_code error;
    const std::filesystem::path whole = std::filesystem::absolute(path, error).lexically_normal();
    if (error) return refuse(Code::io_error, path, "cannot tell which folder it is in: {}", error.message());
    FolderSource root("");
    const auto above = TRY(indexed_folder_above(root, whole.relative_path().native()));
    return above ? Location{.source = std::make_unique<FolderSource>('/' + *above)} : std::move(location);
}

}  // namespace loadproof
