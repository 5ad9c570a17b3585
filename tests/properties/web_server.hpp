#pragma once

#include <functional>
#include <thread>

#include "os/descriptor.hpp"
#include "remote/transport.hpp"

namespace loadproof::properties {

// Puts a function behind a port on loopback, so that libcurl itself does the asking.
class WebServer : public Immovable {
public:
    using Handler = std::function<HttpReply(const HttpRequest&)>;

    explicit WebServer(Handler handler);
    WebServer(const WebServer&) = delete;
    WebServer& operator=(const WebServer&) = delete;
    ~WebServer() override;

    [[nodiscard]] const std::string& origin() const { return origin_; }

private:
    void answer(int connection) const;

    Handler handler_;
    Descriptor listener_;
    std::string origin_;
    std::jthread thread_;
};

}  // namespace loadproof::properties
