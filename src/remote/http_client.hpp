#pragma once

#include "remote/hub_settings.hpp"
#include "remote/transport.hpp"

namespace loadproof {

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
    [[nodiscard]] std::vector<HttpReply> exchange(std::span<const HttpRequest> requests) const;

    std::shared_ptr<Transport> transport_;
    HubSettings settings_;

    // What the server has shown of itself, which only changes how it is asked.
    mutable std::size_t most_at_once_ = SIZE_MAX;
    mutable bool has_been_heard_ = false;
};

}  // namespace loadproof
