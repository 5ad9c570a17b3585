#include "formats/json_guard.hpp"

#include "core/limits.hpp"
#include "core/vectorised.hpp"

namespace loadproof {
namespace {

constexpr auto most_depth = static_cast<std::ptrdiff_t>(limits::json_depth);

// Square brackets differ from curly ones in one bit.
constexpr bool opens(char c) { return (c | 0x20) == '{'; }
constexpr bool closes(char c) { return (c | 0x20) == '}'; }

}  // namespace

JsonGuard::Finding JsonGuard::look_at(std::string_view text) {
    const bool is_start = counted_ == 0;
    const std::string_view fresh = text.substr(counted_);
    counted_ = text.size();
    open_brackets_ += static_cast<std::ptrdiff_t>(count_quickly(fresh, [](char c) { return opens(c); }));
    open_brackets_ -= static_cast<std::ptrdiff_t>(count_quickly(fresh, [](char c) { return closes(c); }));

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
