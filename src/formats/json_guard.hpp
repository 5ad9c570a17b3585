#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Text that the JSON parser must not be given, or has rejected.
namespace loadproof {

// Watches a long text as it is read, so that one that cannot be our JSON is refused before all of it is in memory.
class JsonGuard {
public:
    enum class Finding : std::uint8_t { none, nul, too_deep };

    // `text` is all that has been read. It grows from call to call.
    [[nodiscard]] Finding look_at(std::string_view text);

private:
    [[nodiscard]] bool nests_too_deep(std::string_view text);

    std::size_t counted_ = 0;
    std::ptrdiff_t open_brackets_ = 0;  // Those inside strings too, which makes it quick to count.

    std::size_t scanned_ = 0;
    std::ptrdiff_t depth_ = 0;
    bool is_in_string_ = false;
};

// The length of the string, bracket, blank or bare word that the text starts with.
[[nodiscard]] std::size_t json_token_length(std::string_view text);

// For text that is known not to be JSON: where it goes wrong, if that is in one of the ways that people break it.
// simdjson reports no position.
[[nodiscard]] std::optional<std::string> diagnose_json(std::string_view text);

}  // namespace loadproof
