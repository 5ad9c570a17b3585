#include <algorithm>

#include "core/text.hpp"
#include "estimate/estimate.hpp"
#include "fuzz/targets/bodies.hpp"
#include "remote/locate.hpp"

namespace loadproof::fuzz {
namespace {

// Gives one scripted reply after another, parted by NULs: a status, headers and a body, each on a line of its own.
class ScriptedServer final : public Transport {
public:
    explicit ScriptedServer(std::string_view script) : replies_(split(script, '\0')) {}

    std::vector<HttpReply> exchange(std::span<const HttpRequest> requests) override {
        std::vector<HttpReply> replies;
        for (const HttpRequest& request : requests) {
            has_leaked_ = has_leaked_ || (!request.token.empty() && request.url.origin != "https://hub");
            replies.push_back(next_ < replies_.size() ? reply_in(replies_[next_++]) : HttpReply{.status = 403});
        }
        return replies;
    }
    void wait(std::chrono::milliseconds time) override { longest_wait_ = std::max(longest_wait_, time); }

    [[nodiscard]] Checked checked() const {
        TRY(require(!has_leaked_, "the token goes to the Hub alone"));
        return require(longest_wait_ <= std::chrono::seconds(301), "no wait is longer than the Hub's window");
    }

private:
    static HttpReply reply_in(std::string_view text) {
        HttpReply reply{.status = static_cast<int>(parse_digits(text.substr(0, 3)).value_or(0))};
        text.remove_prefix(std::min<std::size_t>(text.size(), 4));
        for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1)) {
            const std::string_view line = text.substr(0, end);
            reply.headers[std::string(line.substr(0, line.find(':')))] = line.substr(line.find(':') + 1);
        }
        reply.body = text;
        return reply;
    }

    std::vector<std::string_view> replies_;
    std::size_t next_ = 0;
    bool has_leaked_ = false;
    std::chrono::milliseconds longest_wait_{0};
};

}  // namespace

Checked fuzz_url(std::string_view input) {
    TRY(require(percent_decoded(percent_encoded(input)) == input, "encoding loses nothing"));
    if (const auto address = HubAddress::parse(input)) {
        TRY(require(percent_encoded(address->repository, "/") == address->repository &&
                        std::ranges::count(address->repository, '/') == 1,
                    "a repository's name is safe in a URL"));
    }
    const auto url = Url{.origin = "https://hub", .path = "/a/b"}.resolve(input);
    if (!url) return {};
    const std::string text = url->text();
    TRY(require(std::ranges::all_of(text, [](char c) { return c > ' ' && c < 0x7F && c != '\\'; }),
                "a URL has no blanks, controls or backslashes"));
    const auto again = Url::parse(text);
    return require(again && again->origin == url->origin && again->text() == text,
                   "a URL reads back as it was written");
}

Checked fuzz_server(std::string_view input) {
    const std::string_view model = input.substr(0, input.find('\0'));
    if (model.contains("-of-")) return {};  // Each may stand for 99,999 requests.
    const auto server = std::make_shared<ScriptedServer>(input.substr(model.size()));
    const Result<Location> location =
        locate_remote(model, server, {.endpoint = {.origin = "https://hub"}, .token = "secret"});
    const Result<Estimate> estimate = location
                                          ? subjects::reference_estimate(*location->source, {.file = location->file})
                                          : Refused(location.error());
    TRY(server->checked());
    if (estimate)
        return require(estimate->tensor_bytes <= estimate->weight_bytes,
                       "no more tensor bytes are claimed than the files hold");
    return require(input.contains("secret") || !estimate.error().message.contains("secret"),
                   "the token is never shown");
}

}  // namespace loadproof::fuzz
