#include "capture/capture.hpp"

#include <algorithm>
#include <deque>
#include <map>

#include "capture/kept_start.hpp"
#include "capture/relocate.hpp"
#include "case_file/pack.hpp"
#include "case_file/validity.hpp"
#include "checkpoint/file_names.hpp"
#include "core/text.hpp"
#include "estimate/estimate.hpp"
#include "formats/safetensors_header.hpp"
#include "io/subfolder.hpp"
#include "oracle/model_files.hpp"
#include "os/interrupt.hpp"
#include "subjects/children.hpp"
#include "subjects/parts.hpp"
#include "subjects/source_proxy.hpp"

namespace loadproof::capture {
namespace {

using cases::ListedFile;

constexpr std::uint64_t most_names_met = 2'000'000;

// Notes what an estimate meets. That shows the names that a web server cannot list, and which of many models is meant.
class Watcher final : public subjects::SourceProxy {
public:
    explicit Watcher(Source& inner) : SourceProxy(inner), inner_(&inner) {}

    [[nodiscard]] bool can_list() const override { return inner_->can_list(); }

    Result<void> read_ahead(std::span<const std::string> paths, HeaderEnd header_end) override {
        selected.insert(paths.begin(), paths.end());
        return inner_->read_ahead(paths, header_end);
    }

    Result<std::vector<std::string>> list(const std::string& folder) override {
        listed.insert(folder);
        return SourceProxy::list(folder);
    }

    std::set<std::string> selected;
    std::set<std::string> opened;
    std::set<std::string> read;
    std::set<std::string> listed;

private:
    class WatchedFile final : public File {
    public:
        WatchedFile(std::string name, std::unique_ptr<File> inner, Watcher& watcher)
            : File(inner->path(), inner->size()),
              name_(std::move(name)),
              inner_(std::move(inner)),
              watcher_(&watcher) {}

        Result<void> read(std::uint64_t offset, std::span<char> into) override {
            watcher_->read.insert(name_);
            return inner_->read(offset, into);
        }

    private:
        std::string name_;  // A file in a subfolder has a longer path.
        std::unique_ptr<File> inner_;
        Watcher* watcher_;
    };

    Result<std::unique_ptr<File>> open_regular(const std::string& path) override {
        opened.insert(path);
        return std::make_unique<WatchedFile>(path, TRY(SourceProxy::open_regular(path)), *this);
    }

    Source* inner_;
};

// Paths here are from the model's folder, and a link may lead up out of it.
class Capture {
public:
    Capture(Source& source, Progress progress) : source_(&source), progress_(std::move(progress)) {}

    Result<std::vector<ListedFile>> files_around(const std::string& file) {
        is_of_a_folder_ = file.empty();
        if (source_->can_list()) TRY(is_of_a_folder_ ? add_folders() : add_neighbours_of(file));
        TRY(add_what_an_estimate_meets(file));
        if (!file.empty()) TRY(add(file, file.ends_with(".json") ? Kept::text : Kept::header));
        TRY(read_files(Kept::text));
        TRY(add_indexed_files());
        TRY(read_files(Kept::header));
        TRY(read_files(Kept::pointer));

        std::vector<ListedFile> files;
        files.reserve(found_.size());
        for (auto& [path, found] : found_) files.push_back(std::move(found.listed));
        return files;
    }

private:
    struct Found {
        ListedFile listed;
        Kept kept = Kept::pointer;
        std::string name;  // The path that it was last asked for by, which unlike a blob's says what it is.
    };

    // Around a named file there may be anything, so only what is about a model is taken, and no subfolder.
    Result<void> add_neighbours_of(const std::string& file) {
        for (const std::string& name : TRY(source_->list(""))) {
            const bool may_be_read = is_describing_name(name) && file.contains(".safetensors");
            if (is_about_a_model(name)) TRY(add(name, may_be_read ? Kept::text : Kept::pointer));
        }
        return {};
    }

    // People keep their code, data and credentials beside a model. Of a subfolder with no part of one, only the name
    // is taken, and of those below it nothing.
    Result<void> add_folders() {
        const std::vector<std::string> top = TRY(source_->list(""));
        std::uint64_t met = 0;
        for (std::deque<std::string> folders{""}; !folders.empty(); folders.pop_front()) {
            const std::string& folder = folders.front();
            const std::vector<std::string> names = source_->list(folder).value_or(std::vector<std::string>());
            const Share share = share_of(folder, names, top);
            for (const std::string& name : names) {
                const std::string path = path_in(folder, name);
                if (++met > most_names_met) return too_many(most_names_met);
                if (name == ".git") continue;
                if (share != Share::nothing) TRY(add(path, kept_by_name(path, share)));
                const bool is_a_folder = !source_->link_target(path).value_or(std::nullopt) &&
                                         source_->stat(path).value_or(Entry()).kind == Entry::Kind::folder;
                if (is_a_folder && !has_word("site-packages dist-packages node_modules", name)) folders.push_back(path);
            }
        }
        return {};
    }

    [[nodiscard]] Refused too_many(std::uint64_t limit) const {
        return refuse(Code::over_limit, source_->name(), "it holds more than {} files", grouped(limit));
    }

    Result<void> add_what_an_estimate_meets(const std::string& file) {
        Watcher watcher(*source_);
        const Result<Estimate> estimate =
            subjects::reference_estimate(watcher, {.file = file, .cache = CacheSettings()});
        // A file that cannot be read is damage to keep. A server that does not answer is not.
        const bool is_cut_off = !estimate && is_transient(estimate.error().code) && !source_->is_thread_safe();
        if (is_cut_off && !is_denied(estimate.error())) return Refused(estimate.error());

        for (const std::string& path : watcher.selected) TRY(add(path, Kept::header));
        for (const std::string& path : watcher.opened) {
            const Kept of_others = is_gguf_name(path) && watcher.read.contains(path) ? Kept::header : Kept::pointer;
            TRY(add(path, path.ends_with(".json") || is_describing_name(path) ? Kept::text : of_others));
        }
        for (const std::string& folder : watcher.listed) {
            for (const std::string& name : source_->list(folder).value_or(std::vector<std::string>())) {
                const bool is_beyond_the_walk = is_of_a_folder_ || !source_->can_list();
                const std::string path = path_in(folder, name);
                if (is_beyond_the_walk && (is_about_a_model(path) || name.ends_with(".incomplete")))
                    TRY(add(path, Kept::pointer));
                // A download is left over where its blob is there.
                if (is_beyond_the_walk && name.ends_with(".incomplete"))
                    TRY(add(path_in(folder, name.substr(0, name.find('.'))), Kept::pointer));
            }
        }
        return {};
    }

    // An estimate stops at the first damage, so it may not have met them all.
    Result<void> add_indexed_files() {
        std::set<std::string> paths;
        for (const auto& [path, found] : found_) {
            if (!is_index_name(base_name_of(found.name)) && found.name != standard_index_name) continue;
            for (const std::string& name : cases::files_named_in(found.listed.text)) {
                if (const auto plain = path_that_stays_inside(name, path))
                    paths.insert(path_in(folder_of(found.name), *plain));
            }
        }
        for (const std::string& path : paths) TRY(add(path, Kept::header));
        return {};
    }

    // Adds each link on the way too.
    Result<void> add(const std::string& path, Kept kept) {
        std::string real;
        for (const std::string_view step : split(path, '/')) {
            real = path_in(real, step);
            for (int links = 0; links < 40; ++links) {
                const auto target = source_->link_target(real).value_or(std::nullopt);
                if (!target) break;
                found_[real].listed = {
                    .path = real, .kind = ListedFile::Kind::link, .target = *target == "." ? "" : *target};
                real = found_[real].listed.target;
            }
        }
        if (found_.size() > cases::most_steps_in_a_manifest) return too_many(cases::most_steps_in_a_manifest);
        if (!found_.contains(real)) {
            const Entry entry = TRY(source_->stat(real));
            const bool is_there = entry.kind == Entry::Kind::file || entry.kind == Entry::Kind::folder ||
                                  entry.kind == Entry::Kind::special;
            if (!is_there || real.empty()) return {};
            found_[real].listed = listed_as(real, entry);
        }
        Found& found = found_[real];
        if (kept >= found.kept) found.name = path;
        found.kept = std::max(found.kept, kept);
        return {};
    }

    static ListedFile listed_as(const std::string& path, const Entry& entry) {
        if (entry.kind == Entry::Kind::file) return {.path = path, .size = entry.size};
        return {.path = path,
                .kind = entry.kind == Entry::Kind::folder ? ListedFile::Kind::folder : ListedFile::Kind::fifo};
    }

    static bool is_denied(const Refusal& refusal) { return refusal.message.contains("Permission denied"); }

    Result<void> read_files(Kept kept) {
        constexpr std::uint64_t largest_pointer = 1024;
        std::vector<Found*> files;
        std::vector<std::string> shards;
        for (auto& [path, found] : found_) {
            if (found.kept != kept || found.listed.kind != ListedFile::Kind::file) continue;
            if (kept == Kept::pointer && (found.listed.size > largest_pointer || !is_about_a_model(found.name)))
                continue;
            files.push_back(&found);
            if (kept == Kept::header && is_safetensors_name(found.name)) shards.push_back(found.name);
        }
        if (!shards.empty()) TRY(source_->read_ahead(shards, safetensors_header_end));
        for (Found* found : files) TRY(read(*found));
        return {};
    }

    Result<void> read(Found& found) {
        if (is_interrupted()) throw subjects::Interrupted();
        if (progress_) progress_(found.name);
        const auto file = source_->open(found.name);
        if (!file && !is_denied(file.error())) return Refused(file.error());
        if (!file) found.listed.kind = ListedFile::Kind::unreadable_file;
        if (file) found.listed.text = TRY(kept_start_of(**file, found.kept));
        if (file && found.listed.size == found.listed.text.size()) found.listed.size.reset();
        kept_bytes_ += found.listed.text.size();
        if (kept_bytes_ <= cases::largest_pack) return {};
        return refuse(Code::over_limit, found.name, "with it the headers to keep pass {} bytes",
                      grouped(cases::largest_pack));
    }

    Source* source_;
    Progress progress_;
    bool is_of_a_folder_ = false;
    std::map<std::string, Found> found_;
    std::uint64_t kept_bytes_ = 0;
};

cases::Format format_of(const cases::Manifest& manifest) {
    const auto is_a_gguf = [](const ListedFile& file) { return file.text.starts_with("GGUF"); };
    const auto may_be_a_gguf = [&](const ListedFile& file) { return is_a_gguf(file) || file.path.contains(".gguf"); };
    // The oracle would read all of the index to say so.
    if (!manifest.model.contains(".gguf") && std::ranges::none_of(manifest.files, may_be_a_gguf))
        return cases::Format::safetensors;
    if (const auto files = cases::model_files_in(cases::render(manifest))) return files->format;
    return std::ranges::any_of(manifest.files, is_a_gguf) ? cases::Format::gguf : cases::Format::safetensors;
}

}  // namespace

Result<cases::Manifest> manifest_of(Source& source, const std::string& file, const Progress& progress) {
    cases::Manifest manifest = relocated(TRY(Capture(source, progress).files_around(file)), source.real_name(), file);
    manifest.format = format_of(manifest);
    if (const cases::Validity valid = cases::check_manifest(manifest); !valid)
        return refuse(Code::over_limit, source.name(), "it makes no case, since {}", valid.error());
    return manifest;
}

}  // namespace loadproof::capture
