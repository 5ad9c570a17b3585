#include <algorithm>

#include "checkpoint/readers.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "formats/lfs_pointer.hpp"

namespace loadproof {
namespace {

// Either format has a control character among its first eight bytes. A sign-in page or an error message has none.
Result<void> check_not_a_page(File& file) {
    if (!file.is_start_at_hand()) return {};
    const std::string start = TRY(read_start(file, 64));
    const auto is_text = [](unsigned char c) { return c >= ' ' || c == '\t' || c == '\r' || c == '\n'; };
    const bool has_markup_or_words = start.find_first_of("<{ ") != std::string::npos;
    if (!has_markup_or_words || !std::ranges::all_of(start, is_text)) return {};
    return refuse_and_advise(Code::malformed_header, file.path(),
                             "expected weights, found a page or a message that starts " + excerpt(start),
                             "Sign in or check the address, and fetch the file again.");
}

}  // namespace

Result<OpenShard> open_shard(Source& source, const std::string& path, Depth depth, Bytes smallest) {
    auto file = TRY(source.open(path));

    // aria2 gives a file its full length at once, so only the sidecar tells.
    if (TRY(source.has(path + ".aria2"))) {
        return refuse(Code::unfinished_download, path, "{}.aria2 lies beside it, so parts of it are not there yet",
                      path);
    }
    const auto declared = TRY(read_lfs_pointer(*file));
    if (declared && depth == Depth::headers) {
        return refuse(Code::lfs_pointer, path, "expected {} bytes of weights, found a Git LFS pointer to them",
                      grouped(declared->count()));
    }
    const Bytes bytes = declared.value_or(file->size());
    if (bytes < smallest) {
        return refuse(Code::truncated, path, "it has {}, and even a file with no tensors has {}",
                      counted(bytes.count(), "byte"), smallest.count());
    }
    if (!declared && depth == Depth::sizes_only) TRY(check_not_a_page(*file));
    return OpenShard{.shard = {.path = path, .bytes = bytes, .is_lfs_pointer = declared.has_value()},
                     .file = std::move(file)};
}

Result<void> count_tensors(const Shard& shard, std::uint64_t& so_far) {
    so_far += shard.tensors.size();
    if (so_far <= limits::tensors) return {};
    return refuse(Code::over_limit, shard.path, "with it the model has more than {} tensors", grouped(limits::tensors));
}

}  // namespace loadproof
