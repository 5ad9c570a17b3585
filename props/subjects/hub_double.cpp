#include "subjects/hub_double.hpp"

#include "core/text.hpp"
#include "render/json_text.hpp"

namespace loadproof::subjects {
namespace {

constexpr std::string_view hub_origin = "https://hub.invalid";
constexpr std::string_view commit = "c0ffee";

}  // namespace

HubDouble::HubDouble(const cases::Image& image, Quirks quirks) : quirks_(quirks) {
    for (const auto& [path, node] : image.nodes) {
        const cases::Node* target = &node;
        while (target->kind == cases::Node::Kind::link) target = &image.nodes.at(target->target);
        if (target->kind == cases::Node::Kind::file) files_.emplace(path, target);
    }
}

HubSettings HubDouble::settings() { return {.endpoint = {.origin = std::string(hub_origin)}, .token = "secret"}; }

std::vector<HttpReply> HubDouble::exchange(std::span<const HttpRequest> requests) {
    std::vector<HttpReply> replies;
    replies.reserve(requests.size());
    for (const HttpRequest& request : requests) replies.push_back(answer(request));
    return replies;
}

HttpReply HubDouble::answer(const HttpRequest& request) {
    const auto& [origin, path, query] = request.url;
    if ((origin == hub_origin) == request.token.empty())
        complaint_ = "the token went to another host, or not to the Hub";
    if (quirks_.is_flaky && failed_once_.insert(request.url.text()).second)
        return {.status = path.size() % 2 == 0 ? 503 : 0};
    if (origin != hub_origin) return file(percent_decoded(path.substr(1)), request);

    if (path == "/api/models/owner/name/revision/main")
        return {.status = 200, .body = fmt::format(R"({{"sha": "{}"}})", commit)};
    if (path == fmt::format("/api/models/owner/name/tree/{}", commit)) return listing(query);
    const std::string pinned = fmt::format("/owner/name/resolve/{}/", commit);
    if (!path.starts_with(pinned)) complaint_ = "a request is not pinned to the commit: " + path;
    const std::string name = path.substr(std::min(pinned.size(), path.size()));
    if (quirks_.redirects) return {.status = 302, .headers = {{"location", "//files.invalid/" + name}}};
    return file(percent_decoded(name), request);
}

HttpReply HubDouble::listing(std::string_view query) const {
    const std::size_t first = parse_digits(query.substr(query.rfind('=') + 1)).value_or(0);
    const std::size_t end = std::min(first + quirks_.page_size, files_.size());
    HttpReply reply{.status = 200, .body = R"([{"type": "directory", "path": "empty"})"};
    auto entry = std::next(files_.begin(), static_cast<std::ptrdiff_t>(first));
    for (std::size_t i = first; i < end; ++i, ++entry) {
        reply.body += fmt::format(R"(, {{"type": "file", "size": {}, "path": )", entry->second->size);
        cases::append_json_string(reply.body, entry->first, false);
        reply.body += '}';
    }
    reply.body += ']';
    if (end < files_.size()) reply.headers["link"] = fmt::format(R"(<?recursive=true&cursor={}>; rel="next")", end);
    return reply;
}

HttpReply HubDouble::file(const std::string& path, const HttpRequest& request) {
    if (!files_.contains(path)) return {.status = 404};
    const cases::Node& node = *files_.at(path);
    if (!request.is_ranged || request.end > (2 * node.head.size()) + (std::uint64_t{1} << 20U)) {
        complaint_ = "more than a header and a small read-ahead was fetched of " + path;
        return {.status = 400};
    }
    const std::uint64_t first = quirks_.ignores_range ? 0 : request.first;
    const std::uint64_t end = std::min(request.end, node.size);
    HttpReply reply{.status = quirks_.ignores_range ? 200 : 206,
                    .body = std::string(end - first, '\0'),
                    .has_more = quirks_.ignores_range && end < node.size};
    node.read(first, reply.body);
    reply.headers["content-length"] = std::to_string(quirks_.ignores_range ? node.size : end - first);
    if (!quirks_.ignores_range)
        reply.headers["content-range"] = fmt::format("bytes {}-{}/{}", first, end - 1, node.size);
    return reply;
}

}  // namespace loadproof::subjects
