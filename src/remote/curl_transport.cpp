
#include <algorithm>
#include <list>
#include <thread>

#include "core/text.hpp"
#include "remote/libcurl.hpp"
#include "remote/transport.hpp"

namespace loadproof {
namespace {

// One request in flight.
class Transfer final : public Immovable {
public:
    Transfer(const Curl& curl, CURLM* multi, const HttpRequest& request, HttpReply& reply,
             std::chrono::milliseconds timeout)
        : curl_(&curl),
          multi_(multi),
          request_(&request),
          reply_(&reply),
          handle_(curl.easy_init(), curl.easy_cleanup),
          headers_(nullptr, curl.slist_free_all) {
        if (!request.token.empty())
            headers_.reset(curl.slist_append(nullptr, ("Authorization: Bearer " + request.token).c_str()));
        set(CURLOPT_URL, request.url.text().c_str());
        set(CURLOPT_HTTPHEADER, headers_.get());
        if (request.is_ranged) set(CURLOPT_RANGE, fmt::format("{}-{}", request.first, request.end - 1).c_str());
        set(CURLOPT_USERAGENT, "loadproof");
        set(CURLOPT_NOSIGNAL, 1L);
        set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
        // It gives up on silence after the time-out, and on a trickle after thirty of them.
        set(CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(timeout.count()));
        set(CURLOPT_TIMEOUT_MS, static_cast<long>(30 * timeout.count()));
        for (const char* variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
            if (const char* bundle = std::getenv(variable); bundle != nullptr && *bundle != '\0')
                set(CURLOPT_CAINFO, bundle);
        }
        if (const char* folder = std::getenv("SSL_CERT_DIR"); folder != nullptr && *folder != '\0')
            set(CURLOPT_CAPATH, folder);
        set(CURLOPT_HEADERFUNCTION, &receive<&Transfer::take_header>);
        set(CURLOPT_HEADERDATA, this);
        set(CURLOPT_WRITEFUNCTION, &receive<&Transfer::take_body>);
        set(CURLOPT_WRITEDATA, this);
        if (!handle_ || curl.multi_add_handle(multi, handle_.get()) != CURLM_OK) throw std::bad_alloc();
    }

    ~Transfer() override { curl_->multi_remove_handle(multi_, handle_.get()); }

    [[nodiscard]] CURL* handle() const { return handle_.get(); }
    [[nodiscard]] auto silence() const { return std::chrono::steady_clock::now() - last_heard_; }

    void finish(CURLcode code) const {
        if (code == CURLE_OK || reply_->has_more) return;
        *reply_ = {.failure = curl_->easy_strerror(code),
                   .broke_off = reply_->status != 0 || code == CURLE_GOT_NOTHING || code == CURLE_RECV_ERROR,
                   .timed_out = code == CURLE_OPERATION_TIMEDOUT,
                   .silence = std::chrono::duration_cast<std::chrono::milliseconds>(silence())};
    }

private:
    template <class Value>
    void set(CURLoption option, Value value) {
        curl_->easy_setopt(handle_.get(), option, value);
    }

    // To return less than was given is to stop the transfer. No exception may cross libcurl.
    template <bool (Transfer::*Take)(std::string_view)>
    static std::size_t receive(char* data, std::size_t /*one*/, std::size_t size, void* self) noexcept try {
        auto& transfer = *static_cast<Transfer*>(self);
        transfer.last_heard_ = std::chrono::steady_clock::now();
        return (transfer.*Take)({data, size}) ? size : 0;
    } catch (const std::exception&) {
        return 0;
    }

    bool take_header(std::string_view line) {
        if (line.starts_with("HTTP/")) {
            *reply_ = {.status = static_cast<int>(parse_digits(line.substr(line.find(' ') + 1, 3)).value_or(0)),
                       .is_framed = !line.starts_with("HTTP/1")};
        } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
            std::string& value = reply_->headers[lower_case(line.substr(0, colon))];
            value.append(value.empty() ? "" : ", ").append(trimmed(line.substr(colon + 1)));
        }
        header_bytes_ += line.size();
        return header_bytes_ < 1U << 20U;
    }

    bool take_body(std::string_view bytes) {
        const std::uint64_t wanted = request_->end - (reply_->status == 206 ? request_->first : 0);
        const std::uint64_t unfilled = wanted - reply_->body.size();
        reply_->body += bytes.substr(0, unfilled);
        reply_->has_more = bytes.size() > unfilled;
        return !reply_->has_more;
    }

    const Curl* curl_;
    CURLM* multi_;
    const HttpRequest* request_;
    HttpReply* reply_;
    std::unique_ptr<CURL, void (*)(CURL*)> handle_;
    std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_;
    std::size_t header_bytes_ = 0;
    std::chrono::steady_clock::time_point last_heard_ = std::chrono::steady_clock::now();
};

class CurlTransport final : public Transport {
public:
    CurlTransport(const Curl& curl, std::chrono::milliseconds timeout)
        : curl_(&curl), multi_(curl.multi_init(), curl.multi_cleanup), timeout_(timeout) {}

    std::vector<HttpReply> exchange(std::span<const HttpRequest> requests) override {
        constexpr std::size_t most_in_flight = 32;
        std::vector<HttpReply> replies(requests.size(), {.failure = "an earlier request timed out", .timed_out = true});
        std::list<Transfer> in_flight;
        for (std::size_t next = 0; next < requests.size() || !in_flight.empty();) {
            // One at a time, since a burst of connections overflows a small server's backlog.
            const bool starts_one = next < requests.size() && in_flight.size() < most_in_flight;
            if (starts_one) {
                in_flight.emplace_back(*curl_, multi_.get(), requests[next], replies[next], timeout_);
                ++next;
            }
            curl_->multi_poll(multi_.get(), nullptr, 0, starts_one ? 1 : 50, nullptr);
            if (!advance(in_flight)) next = requests.size();
        }
        return replies;
    }

    void wait(std::chrono::milliseconds time) override { std::this_thread::sleep_for(time); }

private:
    // False once one has gone silent: ten thousand more would each wait their turn.
    bool advance(std::list<Transfer>& in_flight) {
        int count = 0;
        curl_->multi_perform(multi_.get(), &count);
        while (const CURLMsg* done = curl_->multi_info_read(multi_.get(), &count)) {
            const auto transfer = std::ranges::find(in_flight, done->easy_handle, &Transfer::handle);
            transfer->finish(done->data.result);
            in_flight.erase(transfer);
        }
        return 0 == in_flight.remove_if([this](const Transfer& transfer) {
            if (transfer.silence() < timeout_) return false;
            transfer.finish(CURLE_OPERATION_TIMEDOUT);
            return true;
        });
    }

    const Curl* curl_;
    std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi_;
    std::chrono::milliseconds timeout_;
};

}  // namespace

Result<std::shared_ptr<Transport>> open_curl_transport(std::chrono::milliseconds timeout) {
    return std::make_shared<CurlTransport>(*TRY(libcurl()), timeout);
}

}  // namespace loadproof
