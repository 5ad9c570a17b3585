#include "checkpoint/file_names.hpp"
#include "checkpoint/numbered_names.hpp"
#include "checkpoint/readers.hpp"
#include "checkpoint/whole_model.hpp"
#include "core/async.hpp"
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

void set_aside_stale_tensors(const SafetensorsIndex& index, Checkpoint& checkpoint) {
    std::vector<std::string> with_others;
    for (std::size_t file = 0; file < index.files.size(); ++file) {
        Shard& shard = checkpoint.shards[file];
        const std::vector<HashedName>& mapped = index.tensors_by_file[file];
        if (shard.tensors.size() <= mapped.size()) continue;
        NameTable live(mapped.size());
        for (const HashedName& name : mapped) live.add(name);
        shard.stale_tensors = std::ranges::partition(shard.tensors, [&live](const Tensor& tensor) {
                                  return live.contains(tensor.name);
                              }).size();
        with_others.push_back(shard.path);
    }
    if (with_others.empty()) return;
    std::ranges::sort(with_others);
    checkpoint.warnings.push_back(
        {"stale_tensors", "counted whole, with tensors that the index does not map there: " + listed(with_others)});
}

// A new upload with fewer or more shards can leave the old index behind.
Refusal with_hint_of_another_set(Refusal refusal, Source& source, const SafetensorsIndex& index) {
    if (refusal.code != Code::missing_file) return refusal;
    std::vector<std::string> others = source.list("").value_or(std::vector<std::string>());
    NameTable indexed(index.files.size());
    for (const std::string_view path : index.files) indexed.add(path);
    std::erase_if(others, [&indexed](std::string_view name) {
        return !is_safetensors_name(name) || indexed.contains(name) ||
               (!numbered_name(name) && name != single_file_name);
    });
    if (others.empty() || !check_numbered_sets(others)) return refusal;
    refusal.message +=
        fmt::format(" A different complete set is present ({}), so {} may be left over from another upload.",
                    listed(others, 2), index.path);
    return refusal;
}

void warn_of_variants(Checkpoint& checkpoint) {
    std::vector<std::string> paths(checkpoint.shards.size());
    std::ranges::transform(checkpoint.shards, paths.begin(), &Shard::path);
    std::vector<std::string> variants = rival_variants(paths);
    if (variants.empty()) return;
    std::ranges::replace(variants, std::string(), "the default");
    checkpoint.warnings.push_back(
        {"several_variants",
         fmt::format("all of these variants are counted: {}; --variant picks one", listed(variants))});
}

Result<void> check_total_size(const SafetensorsIndex& index, Checkpoint& checkpoint) {
    if (!index.total_size) return {};
    const std::uint64_t claimed = *index.total_size;
    const std::uint64_t files = TRY(weight_bytes_of(checkpoint)).count();
    const bool has_headers = checkpoint.depth == Depth::headers;
    const std::uint64_t found = has_headers ? tensor_bytes_of(checkpoint).count() : files;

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

Result<std::vector<Shard>> read_shards(Source& source, const Selection& selection, Depth depth, std::size_t first,
                                       std::size_t end) {
    std::vector<Shard> shards;
    SafetensorsReader reader;
    std::uint64_t tensor_count = 0;
    for (std::size_t number = first; number < end; ++number) {
        Result<OpenShard> opened = open_shard(source, selection.paths[number], depth, smallest_safetensors_file);
        if (!opened && selection.index)
            return Refused(with_hint_of_another_set(opened.error(), source, *selection.index));
        auto [shard, file] = TRY(std::move(opened));
        if (depth == Depth::headers) {
            shard.tensors = TRY(reader.read(*file));
            if (selection.index) TRY(check_against_index(*selection.index, number, reader));
        }
        TRY(count_tensors(shard, tensor_count));
        shards.push_back(std::move(shard));
    }
    return shards;
}

// In two halves, side by side for a large model. The first fault is the same either way.
Result<std::vector<Shard>> read_all_shards(Source& source, const Selection& selection, Depth depth) {
    TRY(source.read_ahead(selection.paths, depth == Depth::headers ? safetensors_header_end : nullptr));
    const std::size_t count = selection.paths.size();
    const bool is_large = selection.index && selection.index->tensor_count() >= tensors_worth_a_thread;
    auto second_half = start_async(is_large && source.is_thread_safe(),
                                   [&] { return read_shards(source, selection, depth, count / 2, count); });
    std::vector<Shard> shards = TRY(read_shards(source, selection, depth, 0, count / 2));
    std::ranges::move(TRY(second_half.get()), std::back_inserter(shards));

    std::uint64_t tensor_count = 0;
    for (const Shard& shard : shards) TRY(count_tensors(shard, tensor_count));
    return shards;
}

}  // namespace

Result<Checkpoint> read_safetensors_checkpoint(Source& source, Selection selection, Depth depth) {
    Checkpoint checkpoint{.format = Format::safetensors, .depth = depth};
    checkpoint.shards = TRY(read_all_shards(source, selection, depth));
    if (selection.index) {
        set_aside_stale_tensors(*selection.index, checkpoint);
        TRY(check_total_size(*selection.index, checkpoint));
    } else {
        TRY(leave_out_copies(checkpoint));
        warn_of_variants(checkpoint);
    }
    std::ranges::sort(checkpoint.shards, {}, &Shard::path);
    checkpoint.index = std::move(selection.index);
    return checkpoint;
}

}  // namespace loadproof
