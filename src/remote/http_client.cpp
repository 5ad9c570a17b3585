#include "remote/http_client.hpp"

#include <algorithm>

#include "remote/retry.hpp"

namespace loadproof {
namespace {

constexpr int most_redirects = 10;

bool is_redirect(int status) {
    return status == 301 || status == 302 || status == 303 || status == 307 || status == 308;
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
    Retries retries;

    Result<void> follow_redirect() {
        Url& url = download->request.url;
        const auto next = url.resolve(download->reply.header("location"));
        if (!next || (url.is_secure() && !next->is_secure()))
            return cannot_fetch(*download, "it redirects to an address that is malformed or less secure");
        if (++redirects > most_redirects) return cannot_fetch(*download, "it redirects without end");
        url = *next;
        return {};
    }

    Result<std::chrono::milliseconds> wait_before_retry(bool server_has_answered) {
        const auto wait = retries.after(download->reply, server_has_answered);
        if (!wait) return cannot_fetch(*download, wait.error());
        return *wait;
    }
};

}  // namespace

// A server that turns some of a burst away is asked in smaller ones from then on.
std::vector<HttpReply> HttpClient::exchange(std::span<const HttpRequest> requests) const {
    std::vector<HttpReply> replies;
    while (replies.size() < requests.size()) {
        const auto burst = requests.subspan(replies.size(), std::min(most_at_once_, requests.size() - replies.size()));
        std::vector<HttpReply> answered = transport_->exchange(burst);
        if (burst.size() > 1 && std::ranges::any_of(answered, is_overloaded))
            most_at_once_ = std::clamp<std::size_t>(burst.size() / 2, 1, 8);
        has_been_heard_ = has_been_heard_ || std::ranges::any_of(answered, &HttpReply::was_begun);
        const bool has_gone_silent = std::ranges::any_of(answered, &HttpReply::timed_out);
        std::ranges::move(answered, std::back_inserter(replies));
        if (has_gone_silent)
            replies.resize(requests.size(), {.failure = "an earlier request timed out", .timed_out = true});
    }
    return replies;
}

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
        std::vector<HttpReply> replies = exchange(requests);

        std::vector<Pending> unfinished;
        std::chrono::milliseconds longest{0};
        std::string cause;
        for (std::size_t i = 0; i < pending.size(); ++i) {
            const HttpReply& reply = pending[i].download->reply = std::move(replies[i]);
            if (is_redirect(reply.status)) {
                TRY(pending[i].follow_redirect());
            } else if (!may_pass(reply)) {
                continue;
            } else if (const auto wait = TRY(pending[i].wait_before_retry(has_been_heard_)); wait > longest) {
                longest = wait;
                cause = fmt::format("{}: {}", pending[i].download->name, failure_in(reply));
            }
            unfinished.push_back(pending[i]);
        }
        if (!cause.empty() && settings_.announce_wait) {
            settings_.announce_wait(fmt::format("{}; waiting {} s to try again", cause,
                                                std::chrono::ceil<std::chrono::seconds>(longest).count()));
        }
        transport_->wait(longest);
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
    const std::string_view said = download.reply.header("x-error-message");
    if (status == 401 && said == "Invalid credentials in Authorization header" && error != "RepoNotFound") {
        return refuse_and_advise(Code::io_error, download.name, "the Hub rejects your token",
                                 "Set HF_TOKEN to a valid one, or run `hf auth login` again.");
    }
    if (error == "EgressLimitReached")
        return refuse_and_advise(Code::io_error, download.name, "the account has used up its allowance of downloads",
                                 "Try again later.");
    if (said == "Access to this resource is disabled.")
        return refuse_and_advise(Code::io_error, download.name, "the Hub has disabled the repository",
                                 "Use another copy of the model.");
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
                                 "Allow it, or give the URL of the index.");
    }
    return cannot_fetch(download, fmt::format("HTTP {}", status));
}

}  // namespace loadproof
