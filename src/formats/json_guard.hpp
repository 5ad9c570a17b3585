#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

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

}  // namespace loadproof
