#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

// The formats read in the most obvious way, with nlohmann/json and the harness's own types. Null is a refusal.
namespace loadproof::fuzz {

// Each tensor's file. It is empty where there is no weight_map.
[[nodiscard]] std::optional<std::map<std::string, std::string>> naive_index(std::string_view text);

// In the uniform layout. It is only asked about tables that we accept.
[[nodiscard]] std::optional<std::uint64_t> naive_table_bytes(std::string_view text);

// JSON that we refuse on purpose and a lax parser takes: a repeated key, deep nesting, an integer past 64 bits.
[[nodiscard]] bool is_exotic_json(std::string_view text);

}  // namespace loadproof::fuzz
