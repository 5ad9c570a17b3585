#include "checkpoint/model_location.hpp"

#include <algorithm>
#include <filesystem>

#include "checkpoint/file_names.hpp"
#include "formats/safetensors_index.hpp"

namespace loadproof {

Result<Location> locate_model(const std::string& path) {
    Location location = TRY(locate(path));
    if (!is_safetensors_name(location.file)) return location;

    std::error_code error;
    std::filesystem::path folder = std::filesystem::absolute(path, error).lexically_normal().parent_path();
    if (error) return refuse(Code::io_error, path, "cannot tell which folder it is in: {}", error.message());

    const std::string index_name(standard_index_name);
    for (std::string name = location.file; folder.has_relative_path();) {
        name = folder.filename() / name;
        folder = folder.parent_path();
        auto above = std::make_unique<FolderSource>(folder);
        if (TRY(above->stat(index_name)).kind == Entry::Kind::absent) continue;
        const auto index_file = TRY(above->open(index_name));
        if (std::ranges::count(TRY(read_safetensors_index(*index_file)).files, name) > 0)
            return Location{.source = std::move(above)};
    }
    return location;
}

}  // namespace loadproof
