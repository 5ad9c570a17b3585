#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace loadproof {

// An http or https URL. Two have one origin only if libcurl spells it alike for both.
struct Url {
    std::string origin;  // "https://host:port"
    std::string path;    // From its first slash, still percent-encoded.
    std::string query;   // From its question mark.

    [[nodiscard]] static std::optional<Url> parse(std::string_view text);
    // Where a Location or Link header leads from here.
    [[nodiscard]] std::optional<Url> resolve(std::string_view reference) const;

    [[nodiscard]] std::string text() const { return origin + path + query; }
    // Without a password or a query, which may be a signature.
    [[nodiscard]] std::string shown() const;
    [[nodiscard]] bool is_secure() const { return origin.starts_with("https:"); }
};

[[nodiscard]] bool has_web_scheme(std::string_view text);

[[nodiscard]] std::string percent_encoded(std::string_view text, std::string_view also_kept = "");
[[nodiscard]] std::string percent_decoded(std::string_view text);

}  // namespace loadproof
