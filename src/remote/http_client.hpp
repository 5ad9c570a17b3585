#pragma once

#include "remote/transport.hpp"

namespace loadproof {

struct HubSettings {
    Url endpoint;
    std::string token;  // Sent to the endpoint's own origin, and nowhere else.

    // HF_ENDPOINT; and HF_TOKEN, or the token that `hf auth login` saved.
    [[nodiscard]] static Result<HubSettings> from_environment();
};

struct Download {
    std::string name;  // What a refusal calls it.
    HttpRequest request;
    HttpReply reply;
};

// Follows redirects and retries what may pass, within bounds.
class HttpClient {
public:
    HttpClient(std::shared_ptr<Transport> transport, HubSettings settings)
        : transport_(std::move(transport)), settings_(std::move(settings)) {}

    [[nodiscard]] const Url& endpoint() const { return settings_.endpoint; }

    // Fills in each reply, and leaves each request at the URL that gave it. A reply's status is not judged here.
    [[nodiscard]] Result<void> fetch(std::span<Download> downloads) const;

    // The refusal for a reply whose status is not the one that was hoped for.
    [[nodiscard]] Refused refuse_status(const Download& download) const;

private:
    std::shared_ptr<Transport> transport_;
    HubSettings settings_;
};

}  // namespace loadproof
