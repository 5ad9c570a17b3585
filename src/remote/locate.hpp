#pragma once

#include "io/source.hpp"
#include "remote/http_client.hpp"
#include "remote/hub_address.hpp"

namespace loadproof {

// Whether MODEL is hf:…, ollama:… or a URL.
[[nodiscard]] bool is_remote(std::string_view model);

[[nodiscard]] Result<Location> locate_remote(std::string_view model, const std::shared_ptr<Transport>& transport,
                                             const HubSettings& settings);
// Pins the revision to a commit, and lists that.
[[nodiscard]] Result<Location> locate_on_hub(const HubAddress& address, const HttpClient& client);
[[nodiscard]] Result<Location> locate_at(const Url& url, const HttpClient& client);

}  // namespace loadproof
