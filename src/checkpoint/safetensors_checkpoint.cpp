#include "checkpoint/safetensors_checkpoint.hpp"

#include "checkpoint/shard_file.hpp"
#include "core/text.hpp"
#include "formats/safetensors_header.hpp"

namespace loadproof {
namespace {

// A shard must hold every tensor that the index maps to it. This runs while its names are still in the cache.
Result<void> check_against_index(const SafetensorsIndex& index, std::size_t file, const SafetensorsReader& reader) {
    for (const HashedName& tensor : index.tensors_by_file[file]) {
        if (reader.holds(tensor)) continue;
        return refuse(Code::mismatch, index.files[file], "{} maps tensor {} to this file, which does not hold it",
                      index.path, excerpt(tensor.text));
    }
    return {};
}

void warn_of_stale_tensors(const SafetensorsIndex& index, Checkpoint& checkpoint) {
    std::vector<std::string> with_others;
    for (std::size_t file = 0; file < index.files.size(); ++file) {
        if (checkpoint.shards[file].tensors.size() > index.tensors_by_file[file].size())
            with_others.push_back(index.files[file]);
    }
    if (with_others.empty()) return;
    std::ranges::sort(with_others);
    checkpoint.warnings.push_back(
        {"stale_tensors", "counted whole, with tensors that the index does not map there: " + listed(with_others)});
}

Result<void> check_total_size(const SafetensorsIndex& index, Checkpoint& checkpoint) {
    if (!index.total_size) return {};
    const std::uint64_t claimed = *index.total_size;
    const std::uint64_t files = TRY(weight_bytes_of(checkpoint)).count();
    const bool has_headers = checkpoint.depth == Depth::headers;
    const std::uint64_t found = has_headers ? TRY(tensor_bytes_of(checkpoint)).count() : files;

    // Without headers, this is the only sign of a short file.
    if (!has_headers && files < claimed && !std::ranges::all_of(checkpoint.shards, &Shard::is_lfs_pointer)) {
        return refuse(Code::truncated, index.path,
                      "its total_size is {} bytes, but the files that it names have only {}; without --sizes-only the "
                      "headers would tell which is short",
                      grouped(claimed), grouped(files));
    }
    // Some writers add up the tensors and some the files.
    if (has_headers ? claimed != found && claimed != files : claimed > files) {
        checkpoint.warnings.push_back(
            {"total_size_disagrees", fmt::format("{} claims a total_size of {} bytes, but the {} have {}", index.path,
                                                 grouped(claimed), has_headers ? "tensors" : "files", grouped(found))});
    }
    return {};
}

}  // namespace

Result<Checkpoint> read_safetensors_checkpoint(Source& source, Selection selection, Depth depth) {
    Checkpoint checkpoint{.format = Format::safetensors, .depth = depth};
    SafetensorsReader reader;
    std::uint64_t tensor_count = 0;
    for (const std::string& path : selection.paths) {
        auto [shard, file] = TRY(open_shard(source, path, depth, smallest_safetensors_file));
        if (depth == Depth::headers) {
            shard.tensors = TRY(reader.read(*file));
            if (selection.index) TRY(check_against_index(*selection.index, checkpoint.shards.size(), reader));
        }
        TRY(count_tensors(shard, tensor_count));
        checkpoint.shards.push_back(std::move(shard));
    }
    if (selection.index) {
        warn_of_stale_tensors(*selection.index, checkpoint);
        TRY(check_total_size(*selection.index, checkpoint));
    }
    std::ranges::sort(checkpoint.shards, {}, &Shard::path);
    checkpoint.index = std::move(selection.index);
    return checkpoint;
}

}  // namespace loadproof
