#pragma once

#include <expected>

#include "remote/transport.hpp"

// When a request is sent again. The figures are those of huggingface_hub.
namespace loadproof {

// The Hub counts requests in windows of five minutes, and a second is added for its rounding.
inline constexpr std::chrono::seconds longest_wait{301};

[[nodiscard]] bool may_pass(const HttpReply& reply);

// Whether the server may be saying that it was asked too much at once.
[[nodiscard]] bool is_overloaded(const HttpReply& reply);

// The failures of one request so far.
class Retries {
public:
    // How long to wait before trying again; or why not to. A server that has never answered gets less patience.
    [[nodiscard]] std::expected<std::chrono::milliseconds, std::string> after(const HttpReply& reply,
                                                                              bool server_has_answered);

private:
    unsigned failures_ = 0;
    unsigned silences_ = 0;
};

// "HTTP 503", or what the connection did.
[[nodiscard]] std::string failure_in(const HttpReply& reply);

}  // namespace loadproof
