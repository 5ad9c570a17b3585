#include "io/subfolder.hpp"

#include "core/text.hpp"

namespace loadproof {

std::string path_in(std::string_view folder, std::string_view name) {
    std::string path(folder);
    if (!folder.empty() && !name.empty()) path += '/';
    path += name;
    return path;
}

std::string_view base_name_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view folder_of(std::string_view path) { return path.substr(0, path.contains('/') ? path.rfind('/') : 0); }

Result<std::string> path_that_stays_inside(std::string_view path, std::string_view named_in) {
    if (path.starts_with('/')) return refuse(Code::unsafe_path, path, "{} names this absolute path", named_in);
    if (path.contains('\0')) return refuse(Code::unsafe_path, path, "{} has a NUL in this name", named_in);

    std::string plain;
    for (const std::string_view step : split(path, '/')) {
        if (step == "..") return refuse(Code::unsafe_path, path, "{} has a \"..\" step in this name", named_in);
        if (step != ".") plain.append(plain.empty() ? "" : "/").append(step);
    }
    return plain;
}

Result<void> Subfolder::read_ahead(std::span<const std::string> paths, HeaderEnd header_end) {
    std::vector<std::string> longer_paths;
    for (const std::string& path : paths) longer_paths.push_back(in_parent(path));
    return parent_->read_ahead(longer_paths, header_end);
}

// Steps up are taken here, since only a file system would understand them.
std::string Subfolder::in_parent(std::string_view path) const {
    constexpr std::string_view up = "../";
    std::string_view folder = folder_;
    for (; !folder.empty() && path.starts_with(up); path.remove_prefix(up.size())) folder = folder_of(folder);
    return path_in(folder, path);
}

}  // namespace loadproof
