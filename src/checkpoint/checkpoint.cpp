#include "checkpoint/checkpoint.hpp"

#include "checkpoint/gguf_checkpoint.hpp"
#include "checkpoint/left_out.hpp"
#include "checkpoint/safetensors_checkpoint.hpp"
#include "checkpoint/selection.hpp"
#include "core/text.hpp"

namespace loadproof {

Result<Checkpoint> read_checkpoint(Source& source, const std::string& named_file, Depth depth) {
    Selection selection = TRY(select_files(source, named_file));
    Checkpoint checkpoint =
        TRY(selection.format == Format::gguf ? read_gguf_checkpoint(source, selection.paths, depth)
                                             : read_safetensors_checkpoint(source, std::move(selection), depth));

    if (const auto pointers = std::ranges::count(checkpoint.shards, true, &Shard::is_lfs_pointer); pointers > 0) {
        checkpoint.warnings.push_back(
            {"lfs_pointers", fmt::format("the weights are not all here: {} counted at the declared size",
                                         counted(static_cast<std::uint64_t>(pointers), "Git LFS pointer"))});
    }
    if (named_file.empty() || checkpoint.index) {
        if (auto warning = warn_of_files_left_out(source, checkpoint)) checkpoint.warnings.push_back(*warning);
    }
    return checkpoint;
}

Result<Bytes> weight_bytes_of(const Checkpoint& checkpoint) {
    Bytes total;
    for (const Shard& shard : checkpoint.shards)
        total = TRY(exact(total + shard.bytes, shard.path, "the files together"));
    return total;
}

Result<Bytes> tensor_bytes_of(const Checkpoint& checkpoint) {
    Tally total;
    for (const Shard& shard : checkpoint.shards) {
        for (const Tensor& tensor : shard.tensors) total += tensor.bytes;
    }
    return exact(total, checkpoint.shards.back().path, "the tensors together");
}

}  // namespace loadproof
