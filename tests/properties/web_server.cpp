#include "web_server.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include <regex>

namespace loadproof::properties {
namespace {

HttpRequest request_in(const std::string& head) {
    static const std::regex target(R"(^GET ([^ ?]*)(\S*))");
    static const std::regex range(R"(\nRange: bytes=(\d+)-(\d+)\r)");
    static const std::regex token(R"(\nAuthorization: Bearer (.*)\r)");
    HttpRequest request;
    std::smatch found;
    if (std::regex_search(head, found, target)) request.url = {.path = found[1], .query = found[2]};
    if (std::regex_search(head, found, token)) request.token = found[1];
    request.is_ranged = std::regex_search(head, found, range);
    request.first = request.is_ranged ? std::stoull(found[1]) : 0;
    request.end = request.is_ranged ? std::stoull(found[2]) + 1 : UINT32_MAX;
    return request;
}

}  // namespace

WebServer::WebServer(Handler handler)
    : handler_(std::move(handler)), listener_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t length = sizeof address;
    if (::bind(listener_.number(), generic, length) != 0 || ::listen(listener_.number(), SOMAXCONN) != 0 ||
        ::getsockname(listener_.number(), generic, &length) != 0)
        throw std::system_error(errno, std::generic_category(), "no port on loopback");
    origin_ = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
    thread_ = std::jthread([this] {
        for (int connection = 0; (connection = ::accept(listener_.number(), nullptr, nullptr)) >= 0;)
            answer(Descriptor(connection).number());
    });
}

WebServer::~WebServer() { ::shutdown(listener_.number(), SHUT_RDWR); }

void WebServer::answer(int connection) const {
    std::string head;
    for (std::array<char, 1024> part{}; !head.ends_with("\r\n\r\n");) {
        const ssize_t count = ::recv(connection, part.data(), part.size(), 0);
        if (count <= 0) return;
        head.append(part.data(), static_cast<std::size_t>(count));
    }
    HttpReply reply = handler_(request_in(head));
    reply.headers.emplace("content-length", std::to_string(reply.body.size()));
    std::string text = fmt::format("HTTP/1.1 {} \r\nConnection: close\r\n", reply.status);
    for (const auto& [name, value] : reply.headers) text += fmt::format("{}: {}\r\n", name, value);
    text += "\r\n" + reply.body;
    ::send(connection, text.data(), text.size(), MSG_NOSIGNAL);
}

}  // namespace loadproof::properties
