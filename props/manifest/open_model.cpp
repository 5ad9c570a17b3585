#include "manifest/open_model.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "case/model_facts.hpp"
#include "render/json_text.hpp"

namespace loadproof::cases {

bool OpenModel::can_be_opened(const Reading& reading) { return reading.has_an_answer() && !reading.files.flaw; }

OpenModel::OpenModel(const Manifest& manifest, Headers headers)
    : rest{.format = manifest.format, .model = manifest.model}, reading_(reading_of(manifest)) {
    const ModelFiles& found = reading_->files;
    index = found.index;
    std::map<std::string, const ListedFile*> by_path;
    for (const ListedFile& file : manifest.files) by_path[file.path] = &file;

    std::set<std::string> taken;
    const auto take = [&](const std::string& path) -> const ListedFile* {
        const ListedFile* last = nullptr;
        std::string step = inside(reading_->image.resolved(parent_of(path)).value_or(""), last_step_of(path));
        for (int links = 0; links < 40 && by_path.contains(step); ++links, step = last->target) {
            taken.insert(step);
            last = by_path.at(step);
        }
        return last;
    };
    for (const std::string& path : found.paths) {
        OpenFile& file =
            files.emplace_back(OpenFile{.name = path.substr(found.folder.empty() ? 0 : found.folder.size() + 1)});
        const ListedFile* stored = take(path);
        const bool is_a_link = by_path.contains(path) && by_path.at(path)->kind == ListedFile::Kind::link;
        if (is_a_link && stored->kind != ListedFile::Kind::link) file.blob = stored->path;
        if (headers == Headers::listed && reading_->listed.contains(path)) stored = &reading_->listed.at(path);
        if (stored != nullptr) file.content = *stored;
        if (!index.empty())
            file.indexed = {found.indexed_tensors.at(path).begin(), found.indexed_tensors.at(path).end()};
    }
    if (!index.empty()) take(index);
    for (const ListedFile& file : manifest.files) {
        if (!taken.contains(file.path)) rest.files.push_back(file);
    }
    if (index.empty()) numbering_ = SetMember::named(files.front().name);
}

std::string OpenModel::path_of(std::string_view name) const { return inside(reading_->files.folder, name); }

std::vector<ListedKey>* OpenModel::keys() {
    const bool has_keys = rest.format == Format::gguf && !files.empty() && files.front().lists_tensors();
    return has_keys ? &files.front().content->keys : nullptr;
}

std::string* OpenModel::config() {
    const auto file =
        std::ranges::find(rest.files, reading_->image.resolved(path_of("config.json")), &ListedFile::path);
    if (file == rest.files.end() || file->text.empty() || rest.format != Format::safetensors) return nullptr;
    file->size.reset();  // It follows the text.
    return &file->text;
}

void OpenModel::edit_tensors(const std::function<bool(ListedTensor&)>& edit) {
    for (OpenFile& file : files) {
        if (!file.lists_tensors()) continue;
        std::vector<ListedTensor> kept;
        std::set<std::string> still_indexed;
        for (ListedTensor& tensor : file.content->tensors) {
            const bool is_indexed = file.indexed.erase(tensor.name) > 0;
            if (!edit(tensor)) continue;
            if (is_indexed) still_indexed.insert(tensor.name);
            kept.push_back(std::move(tensor));
        }
        file.content->tensors = std::move(kept);
        file.indexed.merge(still_indexed);
    }
    const OpenFile* holds_the_keys = keys() != nullptr ? files.data() : nullptr;
    std::vector<OpenFile> left;
    for (OpenFile& file : files) {
        const bool is_empty = file.lists_tensors() && file.content->tensors.empty() && file.indexed.empty();
        if (!is_empty || &file == holds_the_keys) left.push_back(std::move(file));
    }
    files = std::move(left);
}

void OpenModel::drop_files(std::size_t first, std::size_t end) {
    const std::vector<ListedKey> models_keys = keys() != nullptr ? *keys() : std::vector<ListedKey>();
    files.erase(files.begin() + static_cast<std::ptrdiff_t>(first), files.begin() + static_cast<std::ptrdiff_t>(end));
    if (keys() != nullptr && !models_keys.empty()) *keys() = models_keys;
}

void OpenModel::merge_files(std::size_t first, std::size_t end) {
    if (end - first == files.size()) return;
    OpenFile& heir = files[first > 0 ? first - 1 : end];
    for (OpenFile& file : std::span(files).subspan(first, end - first)) {
        for (ListedTensor& tensor : file.content->tensors) {
            if (index.empty() || file.indexed.contains(tensor.name)) heir.content->tensors.push_back(std::move(tensor));
        }
        heir.indexed.merge(file.indexed);
    }
    drop_files(first, end);
}

void OpenModel::deal_into(std::size_t count) {
    const bool is_gguf = rest.format == Format::gguf;
    const std::vector<ListedKey> models_keys = is_gguf ? *keys() : std::vector<ListedKey>();
    std::vector<ListedTensor> tensors;
    for (OpenFile& file : files) {
        for (ListedTensor& tensor : file.content->tensors) {
            if (index.empty() || file.indexed.contains(tensor.name)) tensors.push_back(std::move(tensor));
        }
    }
    count = std::clamp<std::size_t>(tensors.size(), 1, count);
    files.assign(count,
                 {.content = ListedFile{.kind = is_gguf ? ListedFile::Kind::gguf : ListedFile::Kind::safetensors}});
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        OpenFile& file = files[i * count / tensors.size()];
        if (!is_gguf) file.indexed.insert(tensors[i].name);
        file.content->tensors.push_back(std::move(tensors[i]));
    }
    if (is_gguf) *keys() = models_keys;
    numbering_ = SetMember{.before = "dealt-", .extension = is_gguf ? ".gguf" : ".safetensors"};
    number_the_files();
    if (is_gguf) return;
    if (index.empty()) index = path_of(index_name);
    numbering_.reset();  // The index names them now, wherever they are moved to.
}

void OpenModel::number_the_files() {
    SetMember member = numbering_.value();
    member.count = files.size();
    for (member.number = 1; member.number <= member.count; ++member.number)
        files[member.number - 1].name = member.name();
    if (files.size() == 1) files.front().name = "model" + member.extension;
}

void OpenModel::mend_the_parts() {
    std::uint64_t tensor_count = 0;
    for (const OpenFile& file : files) tensor_count += file.content ? file.content->tensors.size() : 0;
    for (std::size_t part = 0; part < files.size(); ++part) {
        if (!files[part].lists_tensors()) continue;
        std::vector<ListedKey>& own = files[part].content->keys;
        std::erase_if(own, [](const ListedKey& key) { return key.name.starts_with("split."); });
        if (files.size() == 1) continue;
        own.push_back({.name = "split.no", .type = KeyType::u16, .value = part});
        own.push_back({.name = "split.count", .type = KeyType::u16, .value = files.size()});
        own.push_back({.name = "split.tensors.count", .type = KeyType::i32, .value = tensor_count});
    }
}

// It keeps the ways of writing an index that readers trip over.
std::string OpenModel::index_text() const {
    const auto has = [this](Feature feature) { return reading_->traits[trait_of(feature)]; };
    std::string entries;
    Wide total_size = 0;
    for (const OpenFile& file : files) {
        for (const std::string& tensor : file.indexed) {
            if (!entries.empty()) entries += ", ";
            append_json_string(entries, tensor, false);
            entries += ": ";
            append_json_string(entries, (has(Feature::respelled) ? "./" : "") + file.name, false);
        }
        if (!file.content) continue;
        const Node node = render(*file.content);
        total_size += node.size + file.content->cut - node.head.size();
    }
    return fmt::format(R"({}{{"metadata": {{"total_size": {}}}, "weight_map": {{{}}}}}{})",
                       has(Feature::byte_order_mark) ? utf8_mark : "", static_cast<std::uint64_t>(total_size), entries,
                       has(Feature::crlf) ? "\r\n" : "\n");
}

void OpenModel::put_back(const std::string& path, ListedFile content, const std::string& blob) {
    const std::string place = inside(reading_->image.resolved(parent_of(path)).value_or(""), last_step_of(path));
    if (!blob.empty()) rest.files.push_back({.path = place, .kind = ListedFile::Kind::link, .target = blob});
    content.path = blob.empty() ? place : blob;
    rest.files.push_back(std::move(content));
}

Manifest OpenModel::closed() && {
    if (numbering_) number_the_files();
    if (rest.format == Format::gguf) mend_the_parts();
    if (!index.empty()) put_back(index, {.text = index_text()}, "");

    const bool named_a_file = std::ranges::count(reading_->files.paths, rest.model) > 0;
    const auto present = std::ranges::find_if(files, [](const OpenFile& file) { return file.content.has_value(); });
    if (named_a_file && !files.empty()) {
        const OpenFile& named = present != files.end() ? *present : files.front();
        rest.model = index.empty() ? path_of(named.name) : index;
    }
    for (OpenFile& file : files) {
        if (file.content) put_back(path_of(file.name), std::move(*file.content), file.blob);
    }
    std::ranges::sort(rest.files, {}, &ListedFile::path);
    return std::move(rest);
}

}  // namespace loadproof::cases
