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
#include "io/interrupt.hpp"
#include "io/subfolder.hpp"
#include "oracle/model_files.hpp"
#include "subjects/children.hpp"
#include "subjects/source_proxy.hpp"

namespace loadproof::capture {
namespace {

using cases::ListedFile;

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
        if (source_->can_list()) TRY(add_folder(""));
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

    // The headers of other GGUFs are left out: a repository of quantisations has dozens, each with its vocabulary.
    static Kept kept_by_name(const std::string& path) {
        if (is_describing_name(path)) return Kept::text;
        return is_safetensors_name(base_name_of(path)) ? Kept::header : Kept::pointer;
    }

    // Around a named file there may be anything, so only what is about a model is taken, and no subfolder.
    Result<void> add_folder(const std::string& top) {
        for (std::deque folders{top}; !folders.empty(); folders.pop_front()) {
            const auto names = source_->list(folders.front());
            if (!names && folders.front().empty()) return Refused(names.error());
            for (const std::string& name : names.value_or(std::vector<std::string>())) {
                const std::string path = path_in(folders.front(), name);
                if (name == ".git" || (!is_of_a_folder_ && !is_about_a_model(path))) continue;
                const Kept kept = is_of_a_folder_ || is_describing_name(path) ? kept_by_name(path) : Kept::pointer;
                TRY(add(path, kept));
                const auto added = found_.find(path);
                const bool is_a_folder = added != found_.end() && added->second.listed.kind == ListedFile::Kind::folder;
                if (is_a_folder && is_of_a_folder_) folders.push_back(path);
            }
        }
        return {};
    }

    Result<void> add_what_an_estimate_meets(const std::string& file) {
        Watcher watcher(*source_);
        const Result<Estimate> estimate = estimate_model(watcher, {.file = file, .cache = CacheSettings()});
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
        if (found_.size() > cases::most_steps_in_a_manifest)
            return refuse(Code::over_limit, source_->name(), "it holds more than {} files",
                          grouped(cases::most_steps_in_a_manifest));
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
    const cases::Image image = cases::render(manifest);
    if (const auto files = cases::model_files_in(image)) return files->format;
    const auto is_a_gguf = [](const ListedFile& file) { return file.text.starts_with("GGUF"); };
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
