#include "checkpoint/readers.hpp"
#include "core/name_table.hpp"
#include "core/text.hpp"
#include "formats/gguf_header.hpp"

namespace loadproof {
namespace {

// The header must agree with the name about which part of how many this is.
Result<void> check_part_number(const GgufMetadata& metadata, std::string_view path, std::size_t part,
                               std::size_t parts) {
    const auto declared_parts = TRY(metadata.count("split.count"));
    if (parts == 1) {
        if (declared_parts.value_or(1) <= 1) return {};
        return refuse(Code::missing_file, path,
                      "it is one of {} parts, but the others cannot be found from its name, which should end like "
                      "-00001-of-{:05}.gguf",
                      declared_parts.value_or(1), declared_parts.value_or(1));
    }
    // As in llama.cpp, only the first part has to give the count.
    const std::uint64_t count = declared_parts.value_or(part == 0 ? 1 : parts);
    const auto number = TRY(metadata.count("split.no"));
    if (count == parts && number == part) return {};
    return refuse(Code::mismatch, path, "its name makes it part {} of {}, but its header {}", part + 1, parts,
                  number ? fmt::format("says part {} of {}", *number + 1, count) : "has no split.no");
}

Result<void> check_parts_together(const Checkpoint& checkpoint, std::uint64_t tensor_count) {
    const std::string& first = checkpoint.shards.front().path;
    const auto declared = TRY(checkpoint.metadata.count("split.tensors.count"));
    if (!declared) return refuse(Code::incomplete_metadata, first, "a split model needs split.tensors.count");
    if (*declared != tensor_count) {
        return refuse(Code::mismatch, first, "split.tensors.count is {}, but the parts hold {}", *declared,
                      counted(tensor_count, "tensor"));
    }
    NameTable names(tensor_count);
    for (const Shard& shard : checkpoint.shards) {
        for (const Tensor& tensor : shard.tensors) {
            if (names.add(tensor.name).is_new) continue;
            return refuse(Code::mismatch, shard.path, "tensor {} is in an earlier part too", excerpt(tensor.name));
        }
    }
    return {};
}

}  // namespace

Result<Checkpoint> read_gguf_checkpoint(Source& source, std::span<const std::string> parts, Depth depth) {
    Checkpoint checkpoint{.format = Format::gguf, .depth = depth};
    std::uint64_t tensor_count = 0;
    const Source::HeaderEnd unknown_end = [](std::string_view /*start*/) -> std::uint64_t { return 0; };
    TRY(source.read_ahead(parts, depth == Depth::headers ? unknown_end : nullptr));
    TensorListBuilder tensors;
    for (std::size_t part = 0; part < parts.size(); ++part) {
        auto [shard, file] = TRY(open_shard(source, parts[part], depth, smallest_gguf_file));
        if (depth == Depth::headers) {
            GgufHeader header = TRY(read_gguf_header(*file, tensors));
            TRY(check_part_number(header.metadata, shard.path, part, parts.size()));
            shard.tensors = std::move(header.tensors);
            if (part == 0) checkpoint.metadata = std::move(header.metadata);
            checkpoint.warnings.insert(checkpoint.warnings.end(), header.warnings.begin(), header.warnings.end());
        }
        TRY(count_tensors(shard, tensor_count));
        checkpoint.shards.push_back(std::move(shard));
    }
    if (depth == Depth::sizes_only) return checkpoint;

    checkpoint.architecture = TRY(checkpoint.metadata.text("general.architecture"));
    if (parts.size() > 1) TRY(check_parts_together(checkpoint, tensor_count));
    if (tensor_count == 0) checkpoint.warnings.push_back({"no_tensors", parts.front() + " holds no tensors"});
    return checkpoint;
}

}  // namespace loadproof
