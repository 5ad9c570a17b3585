#pragma once

#include <set>

#include "remote/http_client.hpp"
#include "subjects/image_source.hpp"

namespace loadproof::subjects {

// Serves a case as the Hub serves the repository "owner/name", with no socket, and notes what a client does wrong.
class HubDouble final : public Transport {
public:
    struct Quirks {
        bool redirects = false;  // To another host, as for LFS files.
        bool ignores_range = false;
        bool is_flaky = false;  // Each URL fails once.
        std::size_t page_size = 1000;
    };

    HubDouble(const cases::Image& image, Quirks quirks);

    [[nodiscard]] static HubSettings settings();
    [[nodiscard]] std::vector<HttpReply> exchange(std::span<const HttpRequest> requests) override;
    void wait(std::chrono::milliseconds /*time*/) override {}

    // Empty while the client has behaved.
    [[nodiscard]] const std::string& complaint() const { return complaint_; }

private:
    [[nodiscard]] HttpReply answer(const HttpRequest& request);
    [[nodiscard]] HttpReply listing(std::string_view query) const;
    [[nodiscard]] HttpReply file(const std::string& path, const HttpRequest& request);

    Quirks quirks_;
    std::map<std::string, const cases::Node*> files_;
    std::set<std::string> failed_once_;
    std::string complaint_;
};

}  // namespace loadproof::subjects
