#include "remote/url.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "core/text.hpp"

namespace loadproof {

std::optional<Url> Url::parse(std::string_view text) {
    constexpr std::string_view separator = "://";
    const std::size_t scheme_end = std::min(text.find(separator), text.size());
    const bool is_secure = equal_ignoring_case(text.substr(0, scheme_end), "https");
    if (scheme_end == text.size() || (!is_secure && !equal_ignoring_case(text.substr(0, scheme_end), "http")))
        return std::nullopt;

    const std::string_view rest = text.substr(0, text.find('#')).substr(scheme_end + separator.size());
    const std::size_t query_at = std::min(rest.find('?'), rest.size());
    const std::size_t path_at = std::min(rest.find('/'), query_at);
    if (path_at == 0) return std::nullopt;
    constexpr std::string_view reserved = "%/?:@[]!$&'()*+,;=";
    return Url{.origin = (is_secure ? "https://" : "http://") + percent_encoded(rest.substr(0, path_at), reserved),
               .path = path_at == query_at ? "/" : percent_encoded(rest.substr(path_at, query_at - path_at), reserved),
               .query = percent_encoded(rest.substr(query_at), reserved)};
}

std::optional<Url> Url::resolve(std::string_view reference) const {
    if (reference.empty()) return std::nullopt;
    if (reference.find(':') < reference.find_first_of("/?#")) return parse(reference);
    if (reference.starts_with("//")) return parse(fmt::format("{}:{}", is_secure() ? "https" : "http", reference));
    const std::string_view base =
        reference.starts_with('/')
            ? ""
            : std::string_view(path).substr(0, reference.starts_with('?') ? path.size() : path.rfind('/') + 1);
    return parse(fmt::format("{}{}{}", origin, base, reference));
}

std::string Url::shown() const {
    const std::size_t host_at = origin.find("//") + 2;
    const std::size_t user_end = origin.rfind('@');
    return origin.substr(0, host_at) + origin.substr(user_end == std::string::npos ? host_at : user_end + 1) + path;
}

std::string percent_encoded(std::string_view text, std::string_view also_kept) {
    constexpr std::string_view unreserved = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~";
    std::string encoded;
    for (const char c : text) {
        unreserved.contains(c) || also_kept.contains(c)
            ? encoded += c
            : encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
    return encoded;
}

std::string percent_decoded(std::string_view text) {
    std::string decoded;
    while (!text.empty()) {
        unsigned char byte = 0;
        const bool is_escape = text.size() >= 3 && text.front() == '%' &&
                               std::from_chars(text.begin() + 1, text.begin() + 3, byte, 16).ptr == text.begin() + 3;
        decoded += is_escape ? static_cast<char>(byte) : text.front();
        text.remove_prefix(is_escape ? 3 : 1);
    }
    return decoded;
}

}  // namespace loadproof
