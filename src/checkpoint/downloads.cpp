#include <algorithm>

#include "checkpoint/file_names.hpp"
#include "checkpoint/whole_model.hpp"
#include "core/text.hpp"
#include "io/subfolder.hpp"

namespace loadproof {
namespace {

// The client names a large file by its SHA-256, and a small one that Git holds by its SHA-1.
constexpr std::size_t sha1_digits = 40;

bool is_hub_download_of_weights(const std::string& name, std::span<const std::string> neighbours) {
    if (!name.ends_with(".incomplete")) return false;
    const std::vector<std::string_view> steps = split(name, '.');
    const bool is_small = std::ranges::any_of(steps, [](std::string_view step) { return step.size() == sha1_digits; });
    // An attempt that was cut off leaves its file behind, even once a later one has fetched the blob.
    const bool is_left_over = std::ranges::binary_search(neighbours, steps.front());
    return !is_small && !is_left_over;
}

Result<void> check_none_incomplete(Source& source, const std::string& folder) {
    if (TRY(source.stat(folder)).kind != Entry::Kind::folder) return {};
    const std::vector<std::string> names = TRY(source.list(folder));
    for (const std::string& name : names) {
        if (!is_hub_download_of_weights(name, names)) continue;
        return refuse_and_advise(
            Code::unfinished_download, source.name(),
            fmt::format("it has no index, and the Hub's client has not finished {}", path_in(folder, name)),
            "Let the download finish; or if it was given up, delete that file or name the model's own.");
    }
    return {};
}

// The way from a snapshot, or a folder in one, to its cache's blobs.
std::optional<std::string> way_to_blobs(const std::string& folder) {
    std::string way = "../blobs";
    for (std::string_view above = folder_of(folder); !above.empty(); above = folder_of(above)) {
        way.insert(0, "../");
        if (base_name_of(above) == "snapshots") return way;
    }
    return std::nullopt;
}

}  // namespace

Result<void> check_not_downloading(std::string_view name) {
    const std::size_t dot = std::min(name.rfind('.'), name.size());
    const std::string extension = lower_case(name.substr(dot));
    const std::string_view finished = name.substr(0, dot);
    if (!has_word(".part .partial .crdownload .opdownload .download .aria2 .incomplete .filepart", extension))
        return {};

    // Chrome hides the name of a file that it has yet to scan.
    if (finished.starts_with("Unconfirmed "))
        return refuse(Code::unfinished_download, name, "it is a download that is under way, and may be the model");
    if (!is_weights_name(finished)) return {};
    return refuse(Code::unfinished_download, finished, "{} shows that parts of it are not there yet", name);
}

Result<void> check_hub_client_is_done(Source& source) {
    TRY(check_none_incomplete(source, ".cache/huggingface/download"));
    const auto blobs = way_to_blobs(source.real_name());
    return blobs ? check_none_incomplete(source, *blobs) : Result<void>();
}

}  // namespace loadproof
