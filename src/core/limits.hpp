#pragma once

#include <cstddef>
#include <cstdint>

// Every bound on what is read, each well above real checkpoints. docs/limits.md lists them for users.
namespace loadproof::limits {

inline constexpr std::uint64_t index_bytes = std::uint64_t{512} << 20U;
inline constexpr std::uint64_t safetensors_header_bytes = 100'000'000;  // The reference reader's own.
inline constexpr std::uint64_t table_bytes = std::uint64_t{4} << 20U;
inline constexpr std::uint64_t config_bytes = std::uint64_t{32} << 20U;
inline constexpr std::uint64_t module_list_bytes = std::uint64_t{1} << 20U;
inline constexpr std::uint64_t machine_file_bytes = std::uint64_t{1} << 20U;
inline constexpr std::size_t json_depth = 64;

inline constexpr std::uint64_t tensors = 4'000'000;
inline constexpr std::uint64_t shards = 99'999;
inline constexpr std::uint64_t folder_entries = 500'000;
inline constexpr std::uint64_t layers = 16'384;
inline constexpr std::uint64_t expert_dimension = std::uint64_t{1} << 24U;  // In a config.

inline constexpr std::uint64_t remote_bytes = std::uint64_t{2} << 30U;
inline constexpr std::uint64_t listing_bytes = std::uint64_t{64} << 20U;
inline constexpr std::uint64_t listing_pages = 2000;

inline constexpr std::uint64_t gguf_header_bytes = std::uint64_t{1} << 30U;
inline constexpr std::uint64_t gguf_keys = 65'536;
inline constexpr std::uint64_t gguf_key_bytes = std::uint64_t{1} << 17U;
inline constexpr std::uint64_t gguf_strings_in_array = std::uint64_t{1} << 24U;

}  // namespace loadproof::limits
