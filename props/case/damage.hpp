#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

namespace loadproof::cases {

// What a damage's target numbers, which also says what format it is for. Those of one format stay together.
enum class Scope : std::uint8_t { index, folder, shard, gguf, part, block, table, entry };

// What the healthy model must have for the damage to be one.
enum class Needs : std::uint8_t {
    nothing,
    index,
    two_indexed_shards,
    no_index,
    numbered_set,
    sizes_only,
    split,
    experts,
    known_gates,
    two_gated_layers,
    stored_experts,
    separate_gates,
    hub_cache,
    pipeline,
    unmarked_files,  // No index, and no name that says that they are the model.
    unindexed_hub_cache,
};

// The least that an estimator must look at to see the damage.
enum class Shows : std::uint8_t { by_stat, by_size, in_header };

// clang-format off
//        name                     scope   needs                shows      refusal
#define LOADPROOF_DAMAGES(X)                                                                    \
    X(index_cut_short,             index,  index,               by_stat,   malformed_index)     \
    X(index_empty_file,            index,  index,               by_stat,   malformed_index)     \
    X(index_trailing_data,         index,  index,               by_stat,   malformed_index)     \
    X(index_in_utf16,              index,  index,               by_stat,   malformed_index)     \
    X(index_not_an_object,         index,  index,               by_stat,   malformed_index)     \
    X(map_null,                    index,  index,               by_stat,   malformed_index)     \
    X(map_empty,                   index,  index,               by_stat,   malformed_index)     \
    X(map_not_an_object,           index,  index,               by_stat,   malformed_index)     \
    X(map_twice,                   index,  index,               by_stat,   malformed_index)     \
    X(index_dangling_link,         index,  index,               by_stat,   missing_file)        \
    X(index_link_loop,             index,  index,               by_stat,   not_a_file)          \
    X(index_is_a_folder,           index,  index,               by_stat,   not_a_file)          \
    X(index_is_a_fifo,             index,  index,               by_stat,   not_a_file)          \
    X(index_unreadable,            index,  index,               by_stat,   io_error)            \
    X(tensor_in_two_files,         index,  two_indexed_shards,  by_stat,   malformed_index)     \
    X(files_below_total_size,      folder, sizes_only,          by_size,   truncated)           \
    X(no_shards,                   folder, no_index,            by_stat,   no_weights)          \
    X(only_pickle,                 folder, no_index,            by_stat,   no_weights)          \
    X(index_of_another_upload,     folder, index,               by_stat,   missing_file)        \
    X(snapshot_missing,            folder, hub_cache,           by_stat,   missing_file)        \
    X(component_missing,           folder, pipeline,            by_stat,   missing_file)        \
    X(component_only_pickle,       folder, pipeline,            by_stat,   no_weights)          \
    X(larger_pickles,              folder, unmarked_files,      by_stat,   ambiguous)           \
    X(second_copy,                 folder, unmarked_files,      in_header, ambiguous)           \
    X(browser_downloading,         folder, no_index,            by_stat,   unfinished_download) \
    X(local_folder_downloading,    folder, no_index,            by_stat,   unfinished_download) \
    X(hub_cache_downloading,       folder, unindexed_hub_cache, by_stat,   unfinished_download) \
    X(config_cut_short,            folder, stored_experts,      in_header, incomplete_metadata) \
    X(config_size_infinite,        folder, stored_experts,      in_header, incomplete_metadata) \
    X(config_size_wrong,           folder, stored_experts,      in_header, mismatch)            \
    X(config_experts_wrong,        folder, stored_experts,      in_header, mismatch)            \
    X(experts_without_down,        folder, stored_experts,      in_header, incomplete_metadata) \
    X(experts_without_gates,       folder, separate_gates,      in_header, incomplete_metadata) \
    X(file_name_not_a_string,      shard,  index,               by_stat,   malformed_index)     \
    X(absolute_path,               shard,  index,               by_stat,   unsafe_path)         \
    X(parent_step,                 shard,  index,               by_stat,   unsafe_path)         \
    X(shard_missing,               shard,  index,               by_stat,   missing_file)        \
    X(numbered_shard_missing,      shard,  numbered_set,        by_stat,   missing_file)        \
    X(shard_dangling_link,         shard,  nothing,             by_stat,   missing_file)        \
    X(shard_link_loop,             shard,  nothing,             by_stat,   not_a_file)          \
    X(shard_is_a_folder,           shard,  nothing,             by_stat,   not_a_file)          \
    X(shard_is_a_fifo,             shard,  nothing,             by_stat,   not_a_file)          \
    X(shard_unreadable,            shard,  nothing,             by_size,   io_error)            \
    X(shard_downloading,           shard,  nothing,             by_size,   unfinished_download) \
    X(shard_under_ten_bytes,       shard,  nothing,             by_size,   truncated)           \
    X(shard_is_a_page,             shard,  nothing,             by_size,   malformed_header)    \
    X(shard_is_a_pointer,          shard,  nothing,             in_header, lfs_pointer)         \
    X(shard_one_byte_short,        shard,  nothing,             in_header, truncated)           \
    X(shard_cut_in_header,         shard,  nothing,             in_header, truncated)           \
    X(shard_trailing_byte,         shard,  nothing,             in_header, malformed_header)    \
    X(header_not_json,             shard,  nothing,             in_header, malformed_header)    \
    X(header_too_long,             shard,  nothing,             in_header, over_limit)          \
    X(tensor_gap,                  shard,  nothing,             in_header, malformed_header)    \
    X(tensor_overlap,              shard,  nothing,             in_header, malformed_header)    \
    X(tensor_wrong_length,         shard,  nothing,             in_header, malformed_header)    \
    X(tensor_listed_twice,         shard,  nothing,             in_header, malformed_header)    \
    X(tensor_without_shape,        shard,  nothing,             in_header, malformed_header)    \
    X(tensor_ends_inside_a_byte,   shard,  nothing,             in_header, malformed_header)    \
    X(tensor_unknown_dtype,        shard,  nothing,             in_header, unknown_type)        \
    X(tensor_shape_wraps,          shard,  nothing,             in_header, overflow)            \
    X(tensor_not_in_its_shard,     shard,  index,               in_header, mismatch)            \
    X(two_models_in_folder,        gguf,   nothing,             by_stat,   ambiguous)           \
    X(split_total_wrong,           gguf,   split,               in_header, mismatch)            \
    X(tensor_in_two_parts,         gguf,   split,               in_header, mismatch)            \
    X(no_expert_count,             gguf,   experts,             in_header, incomplete_metadata) \
    X(no_block_count,              gguf,   experts,             in_header, incomplete_metadata) \
    X(no_gates,                    gguf,   known_gates,         in_header, incomplete_metadata) \
    X(expert_count_wrong,          gguf,   experts,             in_header, mismatch)            \
    X(hidden_size_wrong,           gguf,   experts,             in_header, mismatch)            \
    X(expert_width_wrong,          gguf,   experts,             in_header, mismatch)            \
    X(block_count_too_small,       gguf,   experts,             in_header, mismatch)            \
    X(part_missing,                part,   split,               by_stat,   missing_file)        \
    X(part_downloading,            part,   nothing,             by_size,   unfinished_download) \
    X(part_is_a_page,              part,   nothing,             by_size,   malformed_header)    \
    X(part_misnumbered,            part,   split,               in_header, mismatch)            \
    X(part_is_a_pointer,           part,   nothing,             in_header, lfs_pointer)         \
    X(part_one_byte_short,         part,   nothing,             in_header, truncated)           \
    X(part_cut_in_header,          part,   nothing,             in_header, truncated)           \
    X(wrong_magic,                 part,   nothing,             in_header, malformed_header)    \
    X(version_1,                   part,   nothing,             in_header, unsupported)         \
    X(version_4,                   part,   nothing,             in_header, unsupported)         \
    X(absurd_tensor_count,         part,   nothing,             in_header, over_limit)          \
    X(key_with_two_values,         part,   nothing,             in_header, malformed_header)    \
    X(nested_array,                part,   nothing,             in_header, malformed_header)    \
    X(unknown_value_type,          part,   nothing,             in_header, malformed_header)    \
    X(alignment_not_a_power,       part,   nothing,             in_header, malformed_header)    \
    X(name_too_long,               part,   nothing,             in_header, malformed_header)    \
    X(name_repeated,               part,   nothing,             in_header, malformed_header)    \
    X(five_dimensions,             part,   nothing,             in_header, malformed_header)    \
    X(offset_off_the_rule,         part,   nothing,             in_header, mismatch)            \
    X(fork_block_size,             part,   nothing,             in_header, mismatch)            \
    X(partial_block,               part,   nothing,             in_header, mismatch)            \
    X(dimensions_wrap,             part,   nothing,             in_header, overflow)            \
    X(experts_of_unknown_type,     block,  experts,             in_header, unknown_type)        \
    X(experts_of_retired_type,     block,  experts,             in_header, unknown_type)        \
    X(block_without_down,          block,  experts,             in_header, incomplete_metadata) \
    X(block_without_up,            block,  experts,             in_header, incomplete_metadata) \
    X(router_without_experts,      block,  experts,             in_header, incomplete_metadata) \
    X(block_without_tensors,       block,  experts,             in_header, incomplete_metadata) \
    X(table_cut_short,             table,  nothing,             in_header, incomplete_metadata) \
    X(table_version_2,             table,  nothing,             in_header, unsupported)         \
    X(hidden_missing,              table,  nothing,             in_header, incomplete_metadata) \
    X(intermediate_zero,           table,  nothing,             in_header, incomplete_metadata) \
    X(experts_negative,            table,  nothing,             in_header, incomplete_metadata) \
    X(layers_empty,                table,  nothing,             in_header, incomplete_metadata) \
    X(layers_too_few,              table,  nothing,             in_header, mismatch)            \
    X(layers_too_many,             table,  nothing,             in_header, mismatch)            \
    X(entry_not_an_object,         entry,  nothing,             in_header, incomplete_metadata) \
    X(entry_without_down,          entry,  nothing,             in_header, incomplete_metadata) \
    X(entry_without_gate,          entry,  two_gated_layers,    in_header, incomplete_metadata) \
    X(entry_misspelt_key,          entry,  nothing,             in_header, incomplete_metadata) \
    X(entry_type_is_true,          entry,  nothing,             in_header, incomplete_metadata) \
    X(entry_type_is_null,          entry,  nothing,             in_header, incomplete_metadata) \
    X(entry_unknown_name,          entry,  nothing,             in_header, unknown_type)        \
    X(entry_unknown_id,            entry,  nothing,             in_header, unknown_type)        \
    X(entry_negative_id,           entry,  nothing,             in_header, unknown_type)        \
    X(entry_retired_id,            entry,  nothing,             in_header, unknown_type)        \
    X(entry_partial_block,         entry,  nothing,             in_header, mismatch)
// clang-format on

enum class DamageKind : std::uint8_t {
#define LOADPROOF_ENUMERATOR(name, ...) name,
    LOADPROOF_DAMAGES(LOADPROOF_ENUMERATOR)
#undef LOADPROOF_ENUMERATOR
};

struct DamageFacts {
    DamageKind kind;
    std::string_view name;
    Scope scope;
    Needs needs;
    Shows shows;
    std::string_view refusal;
};

inline constexpr auto all_damages = std::to_array<DamageFacts>({
#define LOADPROOF_FACTS(name, scope, needs, shows, refusal) \
    {DamageKind::name, #name, Scope::scope, Needs::needs, Shows::shows, #refusal},
    LOADPROOF_DAMAGES(LOADPROOF_FACTS)
#undef LOADPROOF_FACTS
});

struct Damage {
    DamageKind kind{};
    std::uint64_t target = 0;  // Which shard, part, block or entry.

    [[nodiscard]] const DamageFacts& facts() const { return all_damages.at(std::to_underlying(kind)); }
    bool operator==(const Damage&) const = default;
};

}  // namespace loadproof::cases
