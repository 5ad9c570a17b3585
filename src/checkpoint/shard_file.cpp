#include "checkpoint/shard_file.hpp"

#include "core/limits.hpp"
#include "core/text.hpp"
#include "formats/lfs_pointer.hpp"

namespace loadproof {

Result<OpenShard> open_shard(Source& source, const std::string& path, Depth depth, Bytes smallest) {
    auto file = TRY(source.open(path));

    // aria2 gives a file its full length at once, so only the sidecar tells.
    if (TRY(source.stat(path + ".aria2")).kind != Entry::Kind::absent) {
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
    return OpenShard{.shard = {.path = path, .bytes = bytes, .is_lfs_pointer = declared.has_value()},
                     .file = std::move(file)};
}

Result<void> count_tensors(const Shard& shard, std::uint64_t& so_far) {
    so_far += shard.tensors.size();
    if (so_far <= limits::tensors) return {};
    return refuse(Code::over_limit, shard.path, "with it the model has more than {} tensors", grouped(limits::tensors));
}

}  // namespace loadproof
