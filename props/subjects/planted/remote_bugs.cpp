#include "subjects/planted/planted.hpp"

namespace loadproof::subjects {
namespace {

using EditRequest = void (*)(HttpRequest&);
using EditReply = void (*)(HttpReply&);

// Stands between the reference's client and the server.
Parts meddling(EditRequest edit_request, EditReply edit_reply) {
    class Meddler final : public Transport {
    public:
        Meddler(std::shared_ptr<Transport> inner, EditRequest on_request, EditReply on_reply)
            : inner_(std::move(inner)), on_request_(on_request), on_reply_(on_reply) {}

        std::vector<HttpReply> exchange(std::span<const HttpRequest> requests) override {
            std::vector edited(requests.begin(), requests.end());
            if (on_request_ != nullptr) std::ranges::for_each(edited, on_request_);
            std::vector<HttpReply> replies = inner_->exchange(edited);
            if (on_reply_ != nullptr) std::ranges::for_each(replies, on_reply_);
            return replies;
        }
        void wait(std::chrono::milliseconds time) override { inner_->wait(time); }

    private:
        std::shared_ptr<Transport> inner_;
        EditRequest on_request_;
        EditReply on_reply_;
    };
    return {.locate = [=](std::string_view model, const std::shared_ptr<Transport>& transport,
                          const HubSettings& settings) {
        return locate_remote(model, std::make_shared<Meddler>(transport, edit_request, edit_reply), settings);
    }};
}

}  // namespace

std::vector<PlantedBug> planted_remote_bugs() {
    return {
        {"first_page_of_listing", "does not follow a listing's next page",
         meddling(nullptr, [](HttpReply& reply) { reply.headers.erase("link"); })},
        {"failure_is_absence", "takes a server's error for a missing file",
         meddling(nullptr, [](HttpReply& reply) { reply.status = reply.status == 503 ? 404 : reply.status; })},
        {"token_follows_redirects", "sends the token to whatever host it is led to",
         meddling([](HttpRequest& request) { request.token = "secret"; }, nullptr)},
        {"downloads_the_weights", "asks for whole files",
         meddling([](HttpRequest& request) { request.is_ranged = false; }, nullptr)},
    };
}

}  // namespace loadproof::subjects
