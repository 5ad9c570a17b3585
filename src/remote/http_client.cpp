#include "remote/http_client.hpp"

#include <algorithm>
#include <ctime>

#include "core/text.hpp"

namespace loadproof {
namespace {

using namespace std::chrono_literals;

constexpr int most_redirects = 10;
constexpr int most_tries = 4;
constexpr std::chrono::seconds longest_wait = 60s;

bool is_redirect(int status) {
    return status == 301 || status == 302 || status == 303 || status == 307 || status == 308;
}
bool may_pass(int status) { return status == 0 || status == 408 || status == 429 || (status >= 500 && status != 501); }

// From `Retry-After: 120`, or from the Hub's own `RateLimit: "api";r=0;t=55`.
std::optional<std::uint64_t> seconds_asked_for(const HttpReply& reply) {
    if (const auto seconds = parse_digits(reply.header("retry-after"))) return seconds;
    if (std::tm date{};
        ::strptime(std::string(reply.header("retry-after")).c_str(), "%a, %d %b %Y %T GMT", &date) != nullptr) {
        return std::max<std::time_t>(::timegm(&date) - std::time(nullptr), 0);
    }
    for (const std::string_view field : split(reply.status == 429 ? reply.header("ratelimit") : "", ';')) {
        if (trimmed(field).starts_with("t=")) return parse_digits(trimmed(field).substr(2));
    }
    return std::nullopt;
}

Refused cannot_fetch(const Download& download, std::string_view why) {
    return refuse_and_advise(Code::io_error, download.name,
                             fmt::format("cannot fetch {}: {}", download.request.url.shown(), why),
                             "Check the address and the network, then try again.");
}

// A download that is not over yet.
struct Pending {
    Download* download;
    int redirects = 0;
    int tries = 0;

    Result<void> follow_redirect() {
        Url& url = download->request.url;
        const auto next = url.resolve(download->reply.header("location"));
        if (!next || (url.is_secure() && !next->is_secure()))
            return cannot_fetch(*download, "it redirects to an address that is malformed or less secure");
        if (++redirects > most_redirects) return cannot_fetch(*download, "it redirects without end");
        url = *next;
        return {};
    }

    Result<std::chrono::milliseconds> wait_before_retry() {
        const HttpReply& reply = download->reply;
        const std::string why = reply.status == 0 ? reply.failure : fmt::format("HTTP {}", reply.status);
        tries += reply.timed_out ? 2 : 1;  // Those are slow.
        if (tries >= most_tries) return cannot_fetch(*download, why + ", again and again");
        const auto seconds = seconds_asked_for(reply);
        if (!seconds) return 125ms * (1U << static_cast<unsigned>(tries));
        if (std::cmp_less_equal(*seconds, longest_wait.count())) return std::chrono::seconds(*seconds);
        return cannot_fetch(*download, fmt::format("{}, and it asks for a wait of {} s", why, *seconds));
    }
};

}  // namespace

Result<void> HttpClient::fetch(std::span<Download> downloads) const {
    std::vector<Pending> pending;
    pending.reserve(downloads.size());
    for (Download& download : downloads) pending.push_back({.download = &download});
    while (!pending.empty()) {
        std::vector<HttpRequest> requests;
        for (const Pending& each : pending) {
            HttpRequest& request = requests.emplace_back(each.download->request);
            if (request.url.origin == settings_.endpoint.origin) request.token = settings_.token;
        }
        std::vector<HttpReply> replies = transport_->exchange(requests);

        std::vector<Pending> unfinished;
        std::chrono::milliseconds wait{0};
        for (std::size_t i = 0; i < pending.size(); ++i) {
            const int status = (pending[i].download->reply = std::move(replies[i])).status;
            if (is_redirect(status)) TRY(pending[i].follow_redirect());
            if (may_pass(status)) wait = std::max(wait, TRY(pending[i].wait_before_retry()));
            if (is_redirect(status) || may_pass(status)) unfinished.push_back(pending[i]);
        }
        transport_->wait(wait);
        pending = std::move(unfinished);
    }
    return {};
}

// Nothing that the server wrote is repeated, since it may quote the token.
Refused HttpClient::refuse_status(const Download& download) const {
    const int status = download.reply.status;
    const std::string_view error = download.reply.header("x-error-code");
    const std::string_view log_in =
        settings_.token.empty() ? "set HF_TOKEN, or run `hf auth login`" : "check that your token has access";
    if (error == "GatedRepo") {
        return refuse_and_advise(
            Code::io_error, download.name, "the repository is gated",
            fmt::format("Accept its terms on the Hub and {}; --sizes-only may need less.", log_in));
    }
    if (error == "RevisionNotFound")
        return refuse_and_advise(Code::missing_file, download.name, "the repository has no such revision",
                                 "Check what follows the @.");
    // The Hub answers 401 for a repository that does not exist, so as not to tell of private ones.
    if (error == "RepoNotFound" || (status == 401 && download.request.url.origin == settings_.endpoint.origin)) {
        return refuse_and_advise(Code::missing_file, download.name, "there is no such repository, or it is private",
                                 fmt::format("Check its name, or {}.", log_in));
    }
    if (status == 404)
        return refuse(Code::missing_file, download.name, "{} is not there (HTTP 404)", download.request.url.shown());
    if (status == 403) {
        return refuse_and_advise(Code::io_error, download.name,
                                 fmt::format("{} is forbidden (HTTP 403), so it cannot be told whether it is there",
                                             download.request.url.shown()),
                                 "Allow it; or, where absent files get a 403, give the URL of the index.");
    }
    return cannot_fetch(download, fmt::format("HTTP {}", status));
}

}  // namespace loadproof
