#pragma once

#include "remote/url.hpp"

namespace loadproof {

struct HubAddress {
    std::string repository;  // "owner/name"
    std::string revision = "main";
    std::string path;
    std::string kind = "models";  // Or "datasets", for one.

    // "hf:owner/name[@revision][/path]", or as the Hub's client spells it, "hf://[models/]owner/name…".
    [[nodiscard]] static std::optional<HubAddress> parse(std::string_view text);
    // A page or a download link, on the public Hub or the one at `endpoint`.
    [[nodiscard]] static std::optional<HubAddress> of(const Url& url, const Url& endpoint);
};

}  // namespace loadproof
