#include "formats/json_guard.hpp"

#include "core/limits.hpp"

namespace loadproof {
namespace {

constexpr auto most_depth = static_cast<std::ptrdiff_t>(limits::json_depth);

// Square brackets differ from curly ones in one bit.
constexpr bool opens(char c) { return (c | 0x20) == '{'; }
constexpr bool closes(char c) { return (c | 0x20) == '}'; }

// In blocks of a fixed length with a narrow sum, which compilers turn into vector code.
std::ptrdiff_t bracket_balance(std::string_view text) {
    constexpr std::size_t block = 64;
    std::ptrdiff_t balance = 0;
    for (; text.size() >= block; text.remove_prefix(block)) {
        std::int8_t sum = 0;
        for (std::size_t i = 0; i < block; ++i) sum = static_cast<std::int8_t>(sum + opens(text[i]) - closes(text[i]));
        balance += sum;
    }
    for (const char c : text) balance += opens(c) - closes(c);
    return balance;
}

}  // namespace

JsonGuard::Finding JsonGuard::look_at(std::string_view text) {
    const bool is_start = counted_ == 0;
    const std::string_view fresh = text.substr(counted_);
    counted_ = text.size();
    open_brackets_ += bracket_balance(fresh);

    if (fresh.contains('\0')) return Finding::nul;
    return (is_start || open_brackets_ >= most_depth) && nests_too_deep(text) ? Finding::too_deep : Finding::none;
}

bool JsonGuard::nests_too_deep(std::string_view text) {
    for (; scanned_ < text.size() && depth_ < most_depth; ++scanned_) {
        const char c = text[scanned_];
        if (c == '"') is_in_string_ = !is_in_string_;
        if (c == '\\') ++scanned_;
        if (!is_in_string_) depth_ += opens(c) - closes(c);
    }
    return depth_ >= most_depth;
}

}  // namespace loadproof
