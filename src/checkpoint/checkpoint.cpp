#include "checkpoint/checkpoint.hpp"

#include "checkpoint/file_names.hpp"
#include "checkpoint/gguf_checkpoint.hpp"
#include "checkpoint/pipeline.hpp"
#include "checkpoint/safetensors_checkpoint.hpp"
#include "checkpoint/selection.hpp"
#include "core/text.hpp"

namespace loadproof {

namespace {

Result<Checkpoint> read_by_layout(Source& source, const Choice& choice, Depth depth) {
    if (choice.file == pipeline_index_name || (choice.file.empty() && TRY(is_pipeline(source))))
        return read_pipeline(source, choice.variant, depth);
    Selection selection = TRY(select_files(source, choice));
    if (selection.format == Format::gguf) return read_gguf_checkpoint(source, selection.paths, depth);
    return read_safetensors_checkpoint(source, std::move(selection), depth);
}

}  // namespace

Result<Checkpoint> read_checkpoint(Source& source, const Choice& choice, Depth depth) {
    Checkpoint checkpoint = TRY(read_by_layout(source, choice, depth));
    if (const auto pointers = std::ranges::count(checkpoint.shards, true, &Shard::is_lfs_pointer); pointers > 0) {
        checkpoint.warnings.push_back(
            {"lfs_pointers", fmt::format("the weights are not all here: {} counted at the declared size",
                                         counted(static_cast<std::uint64_t>(pointers), "Git LFS pointer"))});
    }
    return checkpoint;
}

Result<Bytes> weight_bytes_of(const Checkpoint& checkpoint) {
    Bytes total;
    for (const Shard& shard : checkpoint.shards)
        total = TRY(exact(total + shard.bytes, shard.path, "the files together"));
    return total;
}

Bytes tensor_bytes_of(const Checkpoint& checkpoint) {
    Tally total;
    for (const Shard& shard : checkpoint.shards) {
        for (const Tensor& tensor : shard.tensors) total += tensor.bytes;
    }
    return total.bytes().value();
}

}  // namespace loadproof
