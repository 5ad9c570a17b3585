#include <algorithm>

#include <fmt/core.h>

#include "core/text.hpp"
#include "formats/json_guard.hpp"

namespace loadproof {
namespace {

constexpr std::string_view blanks = " \t\r\n";
constexpr std::string_view word_ends = " \t\r\n{}[],:\"";

bool is_stray_word(std::string_view token) {
    if (word_ends.contains(token.front()) || token == "true" || token == "false" || token == "null") return false;
    return token.find_first_not_of("0123456789+-.eE") != std::string_view::npos;
}

}  // namespace

std::size_t json_token_length(std::string_view text) {
    if (text.front() != '"') return std::max<std::size_t>(1, std::min(text.find_first_of(word_ends), text.size()));
    std::size_t end = 1;
    while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2U : 1U;
    return std::min(end + 1, text.size());
}

std::optional<std::string> diagnose_json(std::string_view text) {
    std::ptrdiff_t depth = 0;
    std::string_view previous;
    for (std::size_t at = text.find_first_not_of(blanks); at != std::string_view::npos;) {
        const std::string_view token = text.substr(at, json_token_length(text.substr(at)));
        const auto found = [&](std::string_view what) {
            return fmt::format("line {} has {}", 1 + std::ranges::count(text.substr(0, at), '\n'), what);
        };
        const bool closes = token == "}" || token == "]";
        if (depth == 0 && !previous.empty()) return found("more text after its end");
        if (token.starts_with('/') || token.starts_with('#')) return found("a comment");
        if (is_stray_word(token)) return found(excerpt(token.substr(0, 20)) + ", which JSON does not allow");
        if (closes && previous == ",") return found("a comma before a closing bracket");

        depth += (token == "{" || token == "[" ? 1 : 0) - (closes ? 1 : 0);
        previous = token;
        at = text.find_first_not_of(blanks, at + token.size());
    }
    return depth > 0 ? std::optional<std::string>("it is cut short") : std::nullopt;
}

}  // namespace loadproof
