#include "remote/url.hpp"

#include <charconv>
#include <memory>

#include <fmt/core.h>

#include "core/text.hpp"
#include "remote/libcurl.hpp"

namespace loadproof {

namespace {

// libcurl decides which host is called, so only its reading may decide which host gets a token. A second text is
// relative to the first.
std::optional<Url> read_by_libcurl(std::initializer_list<std::string_view> texts) {
    const Result<const Curl*> loaded = libcurl();
    if (!loaded) return std::nullopt;
    const Curl& curl = **loaded;
    const std::unique_ptr<CURLU, void (*)(CURLU*)> url(curl.url(), curl.url_cleanup);
    if (!url) throw std::bad_alloc();
    const auto encoded = [](std::string_view text) {
        return percent_encoded(text.substr(0, text.find('#')), "%/?:@[]!$&'()*+,;=");
    };
    for (const std::string_view text : texts) {
        if (curl.url_set(url.get(), CURLUPART_URL, encoded(text).c_str(), CURLU_PATH_AS_IS) != CURLUE_OK)
            return std::nullopt;
    }
    const auto take = [&](CURLUPart part) {
        char* text = nullptr;
        curl.url_get(url.get(), part, &text, 0);
        const std::unique_ptr<char, void (*)(void*)> owner(text, curl.free);
        curl.url_set(url.get(), part, nullptr, 0);
        return encoded(text == nullptr ? "" : text);
    };
    const std::string query = take(CURLUPART_QUERY);
    const std::string path = take(CURLUPART_PATH);
    const std::string root = take(CURLUPART_URL);
    if (!has_web_scheme(root)) return std::nullopt;
    return Url{.origin = root.substr(0, root.rfind('/')), .path = path, .query = query.empty() ? "" : '?' + query};
}

}  // namespace

bool has_web_scheme(std::string_view text) {
    return equal_ignoring_case(text.substr(0, 7), "http://") || equal_ignoring_case(text.substr(0, 8), "https://");
}

std::optional<Url> Url::parse(std::string_view text) {
    return has_web_scheme(text) ? read_by_libcurl({text}) : std::nullopt;
}

std::optional<Url> Url::resolve(std::string_view reference) const {
    return reference.empty() ? std::nullopt : read_by_libcurl({text(), reference});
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
        const bool is_kept = unreserved.contains(c) || also_kept.contains(c);
        encoded += is_kept ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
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
