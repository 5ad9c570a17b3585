#include "capture/relocate.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "case/paths.hpp"
#include "io/subfolder.hpp"

namespace loadproof::capture {
namespace {

bool leads_up(std::string_view path) { return path == ".." || path.starts_with("../"); }

// "snapshots/COMMIT" and whatever follows, or empty.
std::string place_in_a_hub_cache(std::string_view folder) {
    const std::size_t at = folder.rfind("/snapshots/");
    return at == std::string_view::npos ? "" : std::string(folder.substr(at + 1));
}

class Places {
public:
    explicit Places(std::string model_folder) : model_folder_(std::move(model_folder)) {}

    // Folders must be asked for before what they hold.
    std::string place_of(const std::string& path) {
        if (!leads_up(path)) return path_in(model_folder_, path);
        std::string in_the_cache = cases::plain_path(path_in(model_folder_, path));
        if (model_folder_.starts_with("snapshots/") && in_the_cache.starts_with("blobs/")) return in_the_cache;

        for (std::string_view above = path; !above.empty(); above = folder_of(above)) {
            const auto known = linked_.find(above);
            const bool is_above_the_model = base_name_of(above) == ".." && above != path;
            if (known != linked_.end() && !is_above_the_model) return known->second + path.substr(above.size());
        }
        return linked_.try_emplace(path, fmt::format("linked/{}", linked_.size() + 1)).first->second;
    }

private:
    std::string model_folder_;
    std::map<std::string, std::string, std::less<>> linked_;
};

}  // namespace

cases::Manifest relocated(std::vector<cases::ListedFile> files, std::string_view real_folder,
                          const std::string& named_file) {
    const auto reaches_out = [](const cases::ListedFile& file) { return leads_up(file.path) || leads_up(file.target); };
    const auto reaches_blobs = [](const cases::ListedFile& file) {
        return file.path.contains("../blobs/") || file.target.contains("../blobs/");
    };
    std::string folder = std::ranges::any_of(files, reaches_blobs) ? place_in_a_hub_cache(real_folder) : "";
    if (folder.empty() && std::ranges::any_of(files, reaches_out)) folder = "model";

    Places places(folder);
    for (cases::ListedFile& file : files) file.path = places.place_of(file.path);
    std::set<std::string> implied_folders;
    for (cases::ListedFile& file : files) {
        if (file.kind == cases::ListedFile::Kind::link) file.target = places.place_of(file.target);
        implied_folders.emplace(folder_of(file.path));
    }
    std::erase_if(files, [&](const cases::ListedFile& file) { return implied_folders.contains(file.path); });
    std::ranges::sort(files, {}, &cases::ListedFile::path);
    return {.model = path_in(folder, named_file), .files = std::move(files)};
}

}  // namespace loadproof::capture
