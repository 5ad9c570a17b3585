#pragma once

#include "io/source.hpp"
#include "remote/http_client.hpp"

namespace loadproof {

// Files behind URLs. Headers lie at the starts of files, so it fetches and keeps each file's start, as far as it is
// read.
class RemoteSource : public Source {
public:
    explicit RemoteSource(HttpClient client) : client_(std::move(client)) {}

    [[nodiscard]] Result<void> read_ahead(std::span<const std::string> paths, HeaderEnd header_end) override;

protected:
    struct Known {
        std::optional<std::uint64_t> size;  // Null where it is absent.
        std::optional<Refusal> forbidden;   // Then it has no size, and may or may not be there.
        std::string start;
        std::string version;  // The ETag, if there is one.
    };

    // Asks for the first bytes of those that nothing is known of, which tells their sizes or that they are absent.
    [[nodiscard]] Result<void> probe(std::span<const std::string> paths);

    [[nodiscard]] const HttpClient& client() const { return client_; }
    [[nodiscard]] std::map<std::string, Known>& files() { return files_; }

private:
    class RemoteFile;
    struct Wanted {
        std::string path;
        std::uint64_t end;
    };

    [[nodiscard]] virtual Url url_of(const std::string& path) const = 0;
    // Whether `files()` has every file there is, at one commit.
    [[nodiscard]] virtual bool is_listed() const = 0;

    [[nodiscard]] Result<std::unique_ptr<File>> open_regular(const std::string& path) override;
    [[nodiscard]] Result<void> extend(std::span<const Wanted> wanted);
    [[nodiscard]] Result<void> fetch_whole(Download& download);
    [[nodiscard]] Result<void> take(const Download& download);

    HttpClient client_;
    std::map<std::string, Known> files_;
    std::uint64_t fetched_bytes_ = 0;
};

}  // namespace loadproof
