#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "case_file/case_file.hpp"
#include "core/result.hpp"
#include "render/image.hpp"
#include "runner/known_failures.hpp"

// Cases in users' folders. Only `replace_whole_file` replaces a file.
namespace loadproof::runner {

using IsInput = std::function<bool(const std::string& path)>;

// The files that a path stands for: itself, a finding's case, or every case in a folder tree. Fuzz inputs count too,
// where there is a way to tell them.
[[nodiscard]] Result<std::vector<std::string>> case_paths_in(const std::string& path, const IsInput& is_input = {});

[[nodiscard]] Result<std::string> read_small_file(const std::string& path, std::uint64_t most_bytes);
[[nodiscard]] Result<cases::CaseFile> read_case_file(const std::string& path);

[[nodiscard]] Result<std::vector<KnownFailure>> read_known_failures(const std::string& path);

// For a path that must stand for just one case.
[[nodiscard]] Result<cases::CaseFile> read_one_case(const std::string& path);

// Refuses a path that is taken, or whose folder is not there.
[[nodiscard]] Result<void> check_is_new(const std::filesystem::path& path);

// Calls `fill` once the folder is there and empty. If that fails, it is emptied again, so that another try can use it.
[[nodiscard]] Result<void> fill_empty_folder(const std::filesystem::path& folder,
                                             const std::function<Result<void>()>& fill);

// What is not whole yet has a name that starts so. A killed run may leave one behind.
inline constexpr std::string_view draft_prefix = ".loadproof-draft-";

// Writes the case's checkpoint into a folder that is new or empty, and gives what to pass as MODEL.
[[nodiscard]] Result<std::filesystem::path> make_checkpoint(const cases::Case& example,
                                                            const std::filesystem::path& folder);

[[nodiscard]] Result<std::filesystem::path> keep_in_new_folder(const std::filesystem::path& folder,
                                                               std::string_view name, std::string_view text);

// Throws std::system_error if the file exists or cannot be written whole.
void write_new_file(const std::filesystem::path& path, std::string_view text, unsigned mode = 0666);

// The new text appears whole or not at all, behind any link and with the old permissions. Throws std::system_error.
void replace_whole_file(const std::filesystem::path& path, std::string_view text);

// Git and zip fill in a sparse file's holes. So this writes rebuild.sh, which makes the images again with nothing but a
// shell, each under its prefix in `subfolder`; and a .gitignore for that. Experts come back as zeros.
void write_rebuild_script(const std::filesystem::path& folder, std::string_view subfolder,
                          std::span<const std::pair<std::string, cases::Image>> images);

}  // namespace loadproof::runner
