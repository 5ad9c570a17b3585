#pragma once

#include "estimate/estimate.hpp"
#include "remote/http_client.hpp"
#include "remote/hub_address.hpp"

namespace loadproof {

inline constexpr std::chrono::milliseconds default_http_timeout{10'000};

// Whether MODEL is hf:… or a URL.
[[nodiscard]] bool is_remote(std::string_view model);

// For any MODEL, local or not.
[[nodiscard]] Result<Location> locate_anywhere(const std::string& model, std::chrono::milliseconds timeout);
// For what follows --with. A path that leads nowhere from here is taken to start from the model's folder.
[[nodiscard]] Result<Companion> locate_companion(const std::string& typed, const Source& model,
                                                 std::chrono::milliseconds timeout);

[[nodiscard]] Result<Location> locate_remote(std::string_view model, const std::shared_ptr<Transport>& transport,
                                             const HubSettings& settings);
// Pins the revision to a commit, and lists that.
[[nodiscard]] Result<Location> locate_on_hub(const HubAddress& address, const HttpClient& client);
[[nodiscard]] Result<Location> locate_at(const Url& url, const HttpClient& client);

}  // namespace loadproof
