#include <algorithm>

#include "checkpoint/file_names.hpp"
#include "checkpoint/model_location.hpp"
#include "checkpoint/numbered_names.hpp"
#include "core/limits.hpp"
#include "io/subfolder.hpp"
#include "remote/locate.hpp"
#include "remote/remote_source.hpp"

namespace loadproof {
namespace {

// A folder on any web server. It can be asked for a name, but not for a listing.
class UrlSource final : public RemoteSource {
public:
    UrlSource(const HttpClient& client, Url folder, std::string named_file)
        : RemoteSource(client), folder_(std::move(folder)), named_file_(std::move(named_file)) {}

    [[nodiscard]] std::string name() const override { return folder_.shown(); }

    [[nodiscard]] bool can_list() const override { return false; }

    Result<Entry> stat(const std::string& path) override {
        // What is served is not being downloaded, nor a Hub cache.
        if (path.ends_with(".aria2") || path == "snapshots") return Entry();
        TRY(probe({&path, 1}));
        const Known& file = files().at(path);
        if (file.size) return Entry{.kind = Entry::Kind::file, .size = *file.size};
        if (!file.forbidden || (may_be_absent(path) && TRY(forbids_absent_names()))) return Entry();
        return Refused(*file.forbidden);
    }

    // Around a shard, these are all the names that could make it part of a larger model.
    Result<std::vector<std::string>> list(const std::string& folder) override {
        if (!folder.empty() || !is_safetensors_name(named_file_)) {
            return refuse_and_advise(Code::unsupported, name(),
                                     "this needs a listing of the folder, which a web server does not give",
                                     "Give the URL of an index or a file.");
        }
        std::vector<std::string> names{named_file_, std::string(standard_index_name)};
        const auto numbered = numbered_name(named_file_);
        for (std::uint64_t number = 0; numbered && number <= std::min(numbered->last, limits::shards); ++number) {
            if (number != numbered->number) names.push_back(numbered->with_number(number));
        }
        TRY(probe(names));
        std::vector<std::string> present;
        for (std::string& each : names) {
            if (TRY(has(each))) present.push_back(std::move(each));
        }
        std::ranges::sort(present);
        return present;
    }

private:
    // As S3 does, to whoever may not list the bucket.
    [[nodiscard]] Result<bool> forbids_absent_names() {
        const std::string absent = "loadproof-asks-for-no-such-file";
        TRY(probe({&absent, 1}));
        return files().at(absent).forbidden.has_value();
    }

    // Whether a whole model can do without it. Only a conventional name shows that a shard needs no index.
    [[nodiscard]] bool may_be_absent(std::string_view path) const {
        const std::string_view name = base_name_of(path);
        if (name == named_file_) return false;
        if (is_index_name(name)) return is_conventional_name(named_file_);
        if (const auto numbered = numbered_name(name)) return numbered->number == 0;
        return name.ends_with(".json") || name == single_file_name;
    }

    [[nodiscard]] bool is_listed() const override { return false; }
    [[nodiscard]] Url url_of(const std::string& path) const override {
        return {.origin = folder_.origin,
                .path = fmt::format("{}/{}", folder_.path, percent_encoded(path, "/")),
                .query = folder_.query};
    }

    Url folder_;
    std::string named_file_;
};

}  // namespace

Result<Location> locate_at(const Url& url, const HttpClient& client) {
    const std::string file = percent_decoded(base_name_of(url.path));
    UrlSource root(client, {.origin = url.origin, .query = url.query}, file);
    if (const auto above = TRY(indexed_folder_above(root, percent_decoded(url.path.substr(1))))) {
        const Url folder{
            .origin = url.origin, .path = above->empty() ? "" : '/' + percent_encoded(*above, "/"), .query = url.query};
        return Location{.source = std::make_unique<UrlSource>(client, folder, "")};
    }
    Url folder = url;
    folder.path = folder_of(url.path);
    return Location{.source = std::make_unique<UrlSource>(client, std::move(folder), file), .file = file};
}

}  // namespace loadproof
