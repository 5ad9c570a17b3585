#pragma once

#include "remote/url.hpp"

namespace loadproof {

struct HubAddress {
    std::string repository;  // "owner/name"
    std::string revision = "main";
    std::string path;

    // "hf:owner/name[@revision][/path]".
    [[nodiscard]] static std::optional<HubAddress> parse(std::string_view text);
    // A page or a download link on the Hub itself.
    [[nodiscard]] static std::optional<HubAddress> of(const Url& url, const Url& endpoint);
};

}  // namespace loadproof
