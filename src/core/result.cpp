#include "core/result.hpp"

#include <array>
#include <cerrno>
#include <system_error>

namespace loadproof {
namespace {

struct CodeText {
    std::string_view name;
    std::string_view remedy;
};

constexpr auto code_texts = std::to_array<CodeText>({
    {"no_weights", "Name the folder or file that holds the model's weights."},
    {"missing_file", "Check the path, or download the missing file."},
    {"not_a_file", "Put a regular file, or a link to one, in its place."},
    {"unsafe_path", "Make every name in the index relative to its folder."},
    {"malformed_index", "Repair the index or download it again."},
    {"malformed_header", "Download or convert the file again."},
    {"truncated", "Finish the download, or download the file again."},
    {"lfs_pointer", "Run `git lfs pull`, or pass --sizes-only to count the sizes that the pointers declare."},
    {"unfinished_download", "Let the download finish."},
    {"mismatch", "Make sure that everything comes from one revision of one model."},
    {"unknown_type", "Check the type, or use a newer loadproof if the type is new."},
    {"incomplete_metadata", "Supply what is missing, or convert the model again."},
    {"unsupported", "See docs/refusals.md for what is supported."},
    {"ambiguous", "Name the one that you mean."},
    {"overflow", "No real model is that large: check the sizes and shapes."},
    {"over_limit", "No real model needs that much: see docs/limits.md."},
    {"io_error", "Check the permissions and the storage, then try again."},
    {"out_of_memory", "Free some memory or raise the limit, then try again."},
});
static_assert(code_texts.size() == std::to_underlying(Code::out_of_memory) + 1);

}  // namespace

std::string_view name_of(Code code) { return code_texts.at(std::to_underlying(code)).name; }

Refused refuse_and_advise(Code code, std::string_view file, std::string_view cause, std::string_view remedy) {
    return Refused({.code = code,
                    .file = std::string(file),
                    .message = fmt::format("{}{}{}. {}", file, file.empty() ? "" : ": ", cause, remedy)});
}

Refused vrefuse(Code code, std::string_view file, fmt::string_view cause, fmt::format_args arguments) {
    return refuse_and_advise(code, file, fmt::vformat(cause, arguments),
                             code_texts.at(std::to_underlying(code)).remedy);
}

Refused refuse_errno(std::string_view file, std::string_view action) {
    const int error = errno;
    return refuse(error == ENOMEM ? Code::out_of_memory : Code::io_error, file, "cannot {}: {}", action,
                  std::generic_category().message(error));
}

}  // namespace loadproof
