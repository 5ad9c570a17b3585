#include <algorithm>
#include <set>

#include "checkpoint/model_location.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "formats/json.hpp"
#include "io/subfolder.hpp"
#include "io/text_file.hpp"
#include "remote/locate.hpp"
#include "remote/remote_source.hpp"

namespace loadproof {
namespace {

// A link's parameters, as in `; title="x"; rel="next last"`. Letter case does not matter.
bool is_link_to_next_page(std::string_view parameters) {
    std::string plain = lower_case(parameters);
    std::erase_if(plain, [](char c) { return c == '"' || c == '\'' || c == ','; });
    return std::ranges::any_of(split(plain, ';'), [](std::string_view parameter) {
        const std::size_t equals = parameter.find('=');
        return trimmed(parameter.substr(0, equals)) == "rel" && has_word(trimmed(parameter.substr(equals + 1)), "next");
    });
}

// From `Link: <URL>; rel="next"`. Empty on the last page.
std::string_view next_page_in(std::string_view links) {
    for (const std::string_view link : split(links, '<')) {
        const std::size_t end = std::min(link.find('>'), link.size());
        if (is_link_to_next_page(link.substr(end))) return link.substr(0, end);
    }
    return {};
}

class HubSource final : public RemoteSource {
public:
    HubSource(const HttpClient& client, std::string repository)
        : RemoteSource(client), repository_(std::move(repository)) {}

    // Not from a listing of the revision itself: that could move between two requests.
    Result<void> pin_to(std::string_view revision) {
        const Download download = TRY(fetch_json(api_url("revision/" + percent_encoded(revision))));
        JsonParser parser(Code::io_error);
        TextFile text(name(), download.reply.body);
        std::string_view commit;
        if (TRY(parser.parse_file(text, limits::listing_bytes))["sha"].get(commit) != simdjson::SUCCESS ||
            commit.empty() || percent_encoded(commit) != commit) {
            return refuse(Code::io_error, name(), "the Hub does not say which commit {} is", excerpt(revision));
        }
        commit_ = commit;
        return {};
    }

    Result<void> read_listing() {
        std::optional<Url> page = api_url("tree/" + commit_);
        page->query = "?recursive=true";
        for (std::set<std::string> seen;
             page && seen.insert(page->text()).second && seen.size() <= limits::listing_pages;) {
            const Download download = TRY(fetch_json(*page));
            TRY(add_entries(download.reply.body));
            const std::string_view next = next_page_in(download.reply.header("link"));
            if (next.empty()) return {};
            page = download.request.url.resolve(next);
        }
        return refuse(Code::io_error, name(), "its listing does not come to an end");
    }

    [[nodiscard]] std::string name() const override { return "hf:" + repository_; }
    [[nodiscard]] std::string revision() const override { return commit_; }

    Result<Entry> stat(const std::string& path) override {
        if (const auto file = files().find(path); file != files().end())
            return Entry{.kind = Entry::Kind::file, .size = *file->second.size};
        return Entry{.kind = path.empty() || folders_.contains(path) ? Entry::Kind::folder : Entry::Kind::absent};
    }

    Result<std::vector<std::string>> list(const std::string& folder) override {
        const auto found = folders_.find(folder);
        return found == folders_.end() ? std::vector<std::string>()
                                       : std::vector(found->second.begin(), found->second.end());
    }

private:
    [[nodiscard]] bool is_listed() const override { return true; }
    [[nodiscard]] Url url_of(const std::string& path) const override {
        return hub_url(fmt::format("{}/resolve/{}/{}", repository_, commit_, percent_encoded(path, "/")));
    }
    [[nodiscard]] Url api_url(std::string_view rest) const {
        return hub_url(fmt::format("api/models/{}/{}", repository_, rest));
    }
    [[nodiscard]] Url hub_url(std::string_view rest) const {
        return {.origin = client().endpoint().origin, .path = fmt::format("{}/{}", client().endpoint().path, rest)};
    }

    [[nodiscard]] Result<Download> fetch_json(const Url& url) const {
        Download download{.name = name(), .request = {.url = url, .end = limits::listing_bytes}};
        TRY(client().fetch({&download, 1}));
        if (download.reply.status != 200) return client().refuse_status(download);
        if (!download.reply.has_more) return download;
        return refuse(Code::over_limit, name(), "a page about it has more than {} bytes",
                      grouped(limits::listing_bytes));
    }

    // An entry that is passed over could be the index, so anything odd refuses the whole listing.
    Result<void> add_entries(const std::string& page) {
        JsonParser parser(Code::io_error);
        TextFile text(name(), page);
        const JsonArray entries = TRY(parser.parse_list(text, text.size().count()));
        for (const JsonValue entry : entries) {
            std::string_view type;
            std::string_view path;
            std::uint64_t size = 0;
            if (entry["type"].get(type) == simdjson::SUCCESS && type == "directory") continue;
            const bool has_size =
                entry["lfs"]["size"].get(size) == simdjson::SUCCESS || entry["size"].get(size) == simdjson::SUCCESS;
            if (type != "file" || !has_size || entry["path"].get(path) != simdjson::SUCCESS || path.empty() ||
                path.size() > 1024) {
                return refuse(Code::io_error, name(), "its listing has an entry with no type, path or size");
            }
            add_file(path, size);
        }
        if (files().size() <= limits::folder_entries) return {};
        return refuse(Code::over_limit, name(), "it has more than {} files", grouped(limits::folder_entries));
    }

    void add_file(std::string_view path, std::uint64_t size) {
        files()[std::string(path)].size = size;
        for (; !path.empty(); path = folder_of(path))
            folders_[std::string(folder_of(path))].emplace(base_name_of(path));
    }

    std::string repository_;
    std::string commit_;
    std::map<std::string, std::set<std::string>> folders_;
};

}  // namespace

Result<Location> locate_on_hub(const HubAddress& address, const HttpClient& client) {
    const auto root = std::make_shared<HubSource>(client, address.repository);
    TRY(root->pin_to(address.revision));
    TRY(root->read_listing());

    const Entry::Kind kind = TRY(root->stat(address.path)).kind;
    if (kind == Entry::Kind::absent)
        return refuse(Code::missing_file, address.path, "there is no such file or folder in {}", root->name());
    if (kind == Entry::Kind::folder) return Location{.source = std::make_unique<Subfolder>(root, address.path)};
    if (const auto above = TRY(indexed_folder_above(*root, address.path)))
        return Location{.source = std::make_unique<Subfolder>(root, *above)};
    return Location{.source = std::make_unique<Subfolder>(root, std::string(folder_of(address.path))),
                    .file = std::string(base_name_of(address.path))};
}

}  // namespace loadproof
