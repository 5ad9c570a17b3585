#include "remote/remote_source.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "core/text.hpp"

namespace loadproof {
namespace {

constexpr std::uint64_t first_read_bytes = (16_KiB).count();
constexpr std::uint64_t most_read_ahead = (1_MiB).count();

// Where a reply's body lies in its file.
struct Extent {
    std::uint64_t first = 0;
    std::uint64_t file_bytes = 0;
};

std::optional<Extent> extent_of(const HttpReply& reply, std::optional<std::uint64_t> known_size) {
    if (reply.status == 200 && reply.header("content-range").empty()) {
        // Where only a closed connection ends the body, one that was cut short looks whole.
        auto size = parse_digits(reply.header("content-length"));
        const bool has_marked_end =
            reply.is_framed || lower_case(reply.header("transfer-encoding")).ends_with("chunked");
        if (!size && !reply.has_more && has_marked_end) size = reply.body.size();
        if (!size) size = known_size;
        return size ? std::optional(Extent{.file_bytes = *size}) : std::nullopt;
    }
    // "bytes 0-99/1234", or with 416 "bytes */1234".
    const std::string_view range = reply.header("content-range");
    const std::string_view span = range.substr(range.find(' ') + 1);
    const auto first = reply.status == 416 ? 0 : parse_digits(span.substr(0, span.find('-')));
    const auto size = span.ends_with("/*") ? known_size : parse_digits(span.substr(span.rfind('/') + 1));
    return first && size ? std::optional(Extent{.first = *first, .file_bytes = *size}) : std::nullopt;
}

}  // namespace

class RemoteSource::RemoteFile final : public File {
public:
    RemoteFile(std::string path, Bytes size, RemoteSource& source) : File(std::move(path), size), source_(&source) {}

    Result<void> read(std::uint64_t offset, std::span<char> into) override {
        const std::uint64_t end = offset + into.size();
        if (end > size().count()) return refuse(Code::truncated, path(), "a read went past its end");
        const std::string& start = source_->files_.at(path()).start;
        if (end > start.size()) {
            // JSON is read whole. A header of unknown length gets a read-ahead that grows with it.
            const std::uint64_t ahead = path().ends_with(".json")
                                            ? 32 * most_read_ahead
                                            : std::clamp(offset, first_read_bytes, most_read_ahead);
            TRY(source_->extend(std::array{Wanted{.path = path(), .end = std::max(end, offset + ahead)}}));
        }
        start.copy(into.data(), into.size(), offset);
        return {};
    }

    [[nodiscard]] bool is_start_at_hand() const override { return !source_->files_.at(path()).start.empty(); }

private:
    RemoteSource* source_;
};

Result<std::unique_ptr<File>> RemoteSource::open_regular(const std::string& path) {
    return std::make_unique<RemoteFile>(path, TRY(exact(Tally(files_.at(path).size.value()), path, "the file")), *this);
}

Result<void> RemoteSource::probe(std::span<const std::string> paths) {
    std::vector<Wanted> wanted;
    for (const std::string& path : paths) {
        if (!is_listed() && !files_.contains(path)) wanted.push_back({.path = path, .end = first_read_bytes});
    }
    return extend(wanted);
}

Result<void> RemoteSource::read_ahead(std::span<const std::string> paths, HeaderEnd header_end) {
    TRY(probe(paths));
    if (header_end == nullptr) return {};
    for (const bool has_starts : {false, true}) {
        std::vector<Wanted> wanted;
        for (const std::string& path : paths) {
            const auto file = files_.find(path);
            if (file == files_.end() || !file->second.size) return {};  // It will be refused, so the rest can wait.
            wanted.push_back({.path = path, .end = has_starts ? header_end(file->second.start) : first_read_bytes});
        }
        TRY(extend(wanted));
    }
    return {};
}

Result<void> RemoteSource::extend(std::span<const Wanted> wanted) {
    std::vector<Download> downloads;
    for (const auto& [path, wanted_end] : wanted) {
        const auto file = files_.find(path);
        const std::uint64_t first = file == files_.end() ? 0 : file->second.start.size();
        const std::uint64_t end = file == files_.end() ? wanted_end : std::min(wanted_end, file->second.size.value());
        if (end <= first) continue;
        fetched_bytes_ += end - first;
        if (fetched_bytes_ > limits::remote_bytes) {
            return refuse(Code::over_limit, path, "with it the headers to fetch pass {} bytes",
                          grouped(limits::remote_bytes));
        }
        downloads.push_back(
            {.name = path, .request = {.url = url_of(path), .first = first, .end = end, .is_ranged = true}});
    }
    TRY(client_.fetch(downloads));
    for (Download& download : downloads) {
        const bool is_sent = download.reply.status == 200 || download.reply.status == 206;
        const bool has_no_length =
            is_sent && !files_.contains(download.name) && !extent_of(download.reply, std::nullopt);
        if (has_no_length && download.name.ends_with(".json")) TRY(fetch_whole(download));
        TRY(take(download));
    }
    return {};
}

// A server that makes a file as it sends it cannot say how long it is. JSON is small enough to find out by reading it.
Result<void> RemoteSource::fetch_whole(Download& download) {
    download.request = {.url = url_of(download.name), .end = limits::index_bytes};
    TRY(client_.fetch({&download, 1}));
    fetched_bytes_ += download.reply.body.size();
    if (!download.reply.has_more) return {};
    return refuse(Code::over_limit, download.name, "it has more than {} bytes", grouped(limits::index_bytes));
}

Result<void> RemoteSource::take(const Download& download) {
    const auto& [path, request, reply] = download;
    const auto earlier = files_.find(path);
    Known file =
        earlier == files_.end() ? Known() : Known{.size = earlier->second.size, .version = earlier->second.version};
    if (!file.size && (reply.status == 404 || reply.status == 403)) {
        Known& unseen = files_[path];
        if (reply.status == 403) unseen.forbidden = client_.refuse_status(download).error();
        return {};
    }
    if (reply.status != 200 && reply.status != 206 && reply.status != 416) return client_.refuse_status(download);

    const auto extent = extent_of(reply, file.size);
    if (!extent) return refuse(Code::io_error, path, "the server does not say how long it is");
    const std::string_view version = is_listed() ? "" : reply.header("etag");
    if (file.size && (*file.size != extent->file_bytes || file.version != version)) {
        return refuse(Code::mismatch, path, "it had {} bytes, but the server now gives another file of {}",
                      grouped(*file.size), grouped(extent->file_bytes));
    }
    const std::string_view body = reply.status == 416 ? std::string_view() : reply.body;
    const std::uint64_t end = std::min(request.end, extent->file_bytes);
    if (extent->first > request.first || extent->first + body.size() < end) {
        return refuse(Code::io_error, path, "bytes {} to {} were asked for, but the server sent {} from {}",
                      request.first, end, counted(body.size(), "byte"), extent->first);
    }
    Known& kept = files_[path];
    kept.size = extent->file_bytes;
    kept.version = version;
    kept.start += body.substr(request.first - extent->first, end - request.first);
    return {};
}

}  // namespace loadproof
