#include "io/subfolder.hpp"

namespace loadproof {

std::string path_in(std::string_view folder, std::string_view name) {
    std::string path(folder);
    if (!folder.empty() && !name.empty()) path += '/';
    path += name;
    return path;
}

std::string_view base_name_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view folder_of(std::string_view path) { return path.substr(0, path.contains('/') ? path.rfind('/') : 0); }

Result<void> Subfolder::read_ahead(std::span<const std::string> paths, HeaderEnd header_end) {
    std::vector<std::string> in_parent;
    for (const std::string& path : paths) in_parent.push_back(path_in(folder_, path));
    return parent_->read_ahead(in_parent, header_end);
}

}  // namespace loadproof
