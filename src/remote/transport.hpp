#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "core/immovable.hpp"
#include "core/result.hpp"
#include "remote/url.hpp"

namespace loadproof {

struct HttpRequest {
    Url url;
    std::uint64_t first = 0;  // Which bytes are wanted. Nothing past `end` is taken, whatever the server sends.
    std::uint64_t end = 0;
    bool is_ranged = false;
    std::string token;
};

struct HttpReply {
    int status = 0;  // Zero where no whole reply came.
    std::string failure;
    bool broke_off = false;
    bool timed_out = false;
    std::chrono::milliseconds silence{0};                     // Before it timed out.
    bool is_framed = false;                                   // HTTP/2 marks a body's end, as chunks do.
    std::map<std::string, std::string, std::less<>> headers;  // By their names in lower case.
    std::string body;       // From the file's start, where the server ignored a range.
    bool has_more = false;  // The body went on past what was wanted.

    // Whether a server was there, even if its reply then broke off.
    [[nodiscard]] bool was_begun() const { return status != 0 || broke_off; }

    [[nodiscard]] std::string_view header(std::string_view name) const {
        const auto found = headers.find(name);
        return found == headers.end() ? std::string_view() : found->second;
    }
};

// Single exchanges, with no redirects or retries.
class Transport : public Immovable {
public:
    // Sends them side by side.
    [[nodiscard]] virtual std::vector<HttpReply> exchange(std::span<const HttpRequest> requests) = 0;
    virtual void wait(std::chrono::milliseconds time) = 0;
};

// libcurl is loaded by this call and no sooner: it brings thirty libraries, which a local run must not pay for.
[[nodiscard]] Result<std::shared_ptr<Transport>> open_curl_transport(std::chrono::milliseconds timeout);

}  // namespace loadproof
