#include <algorithm>
#include <array>

#include "fuzz/targets/bodies.hpp"
#include "fuzz/targets/flagged_manifest.hpp"
#include "fuzz/targets/seeds.hpp"

namespace loadproof::fuzz {

std::span<const Target> all_targets() {
    using enum Target::Kind;
    constexpr std::string_view sparse = "a count of zero bytes to add, then the start of the file";
    static constexpr auto targets = std::to_array<Target>({
        {"index", raw, "a safetensors index", 2048, fuzz_index, index_seeds, index_words},
        {"safetensors_header", raw, sparse, 2048, fuzz_safetensors_header, shard_seeds, header_words},
        {"gguf", raw, sparse, 2048, fuzz_gguf, gguf_seeds, gguf_words},
        {"table", raw, "a layer-type table", 1024, fuzz_table, table_seeds, table_words},
        {"case_file", raw, "a case.json", 1024, fuzz_case_file, case_seeds, case_words},
        {"size", raw, "a size as typed", 64, fuzz_size, size_seeds, size_words},
        {"machine_text", raw, "meminfo and cgroup files, parted by NULs", 1024, fuzz_machine_text, machine_seeds,
         machine_words},
        {"machine_file", raw, "a saved machine", 1024, fuzz_machine_file, machine_file_seeds, edge_numbers},
        {"lfs_pointer", raw, "a Git LFS pointer", 1100, fuzz_lfs_pointer, pointer_seeds, pointer_words},
        {"names", raw, "file names, one a line", 256, fuzz_names, name_seeds, name_words},
        {"index_vs_naive", differential, "a safetensors index", 1024, fuzz_index_against_naive, index_seeds,
         index_words},
        {"header_vs_naive", differential, sparse, 1024, fuzz_header_against_naive, shard_seeds, header_words},
        {"bytes", differential, "a program of arithmetic steps", 128, fuzz_bytes, choice_seeds, edge_numbers},
        {"laws", structured, "a law's number, then the generators' choices", 256, fuzz_laws, choice_seeds,
         edge_numbers},
        {"checkpoint", structured, "an index and its shards in one archive", 4096, fuzz_checkpoint, archive_seeds,
         archive_words},
        {"adapter_line", raw, "a line that an estimator prints", 512, fuzz_adapter_line, adapter_seeds, adapter_words},
        {"known_failures", raw, "a list of known failures", 1024, fuzz_known_failures, known_seeds, known_words},
        {"config", raw, "a config.json", 1024, fuzz_config, config_seeds, config_words},
        {"url", raw, "a URL, a Location header or an hf: address", 128, fuzz_url, url_seeds, server_words},
        {"server", raw, "a remote MODEL, then a server's replies, parted by NULs", 1024, fuzz_server, server_seeds,
         server_words},
        {"launch", structured, "an engine's name, a model's number and flags, with spaces between", 256, fuzz_launch,
         launch_seeds, launch_words},
        {"disk", structured, "a manifest, for a real folder", 1024, fuzz_disk, disk_seeds, manifest_words},
        {"manifest", structured, "a manifest with the flags of a launch", 2048, fuzz_manifest, manifest_seeds,
         manifest_words},
        {"packed_case", raw, "a captured case", 4096, fuzz_case_file, packed_case_seeds, manifest_words},
        {"capture_vs_naive", differential, "a model's files in one archive", 4096, fuzz_capture, capture_seeds,
         archive_words},
        {"canary", canary, "a size, for a parser with planted bugs", 64, fuzz_canary, size_seeds, size_words},
        {"greedy_canary", canary, "a size, for a parser that hangs and hoards", 64, fuzz_greedy_canary, size_seeds,
         size_words},
    });
    return targets;
}

const Target* target_named(std::string_view name) {
    const auto found = std::ranges::find(all_targets(), name, &Target::name);
    return found == all_targets().end() ? nullptr : &*found;
}

std::string_view name_of(Target::Kind kind) {
    return std::to_array<std::string_view>({"raw", "differential", "structured", "canary"})
        .at(std::to_underlying(kind));
}

}  // namespace loadproof::fuzz
