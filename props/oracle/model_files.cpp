#include "oracle/model_files.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "case/model_facts.hpp"
#include "case/paths.hpp"
#include "case/separated.hpp"
#include "oracle/bounded_json.hpp"
#include "render/json_text.hpp"

namespace loadproof::cases {
namespace {

using Names = std::vector<std::string>;

bool holds_any(std::string_view text, std::string_view words) {
    return std::ranges::any_of(steps_of(words, ' '), [text](std::string_view word) { return text.contains(word); });
}

class FileFinder {
public:
    using Found = std::expected<ModelFiles, std::string>;

    explicit FileFinder(const Image& image) : image_(&image) {}

    Found find() {
        const std::string& model = image_->named_file;
        const Node* named = image_->node_behind(model);
        const bool is_a_folder = model.empty() || (named != nullptr && named->kind == Node::Kind::folder);
        files_.folder = is_a_folder ? snapshot_or(model) : parent_of(model);
        return is_a_folder ? in_the_folder() : around(last_step_of(model));
    }

private:
    using enum DamageKind;

    static Found beyond(std::string why) { return std::unexpected(std::move(why)); }

    [[nodiscard]] std::string path_of(std::string_view name) const { return inside(files_.folder, name); }

    [[nodiscard]] bool has(std::string_view name) const {
        return image_->nodes.contains(inside(image_->resolved(files_.folder).value_or(""), name));
    }

    [[nodiscard]] std::string_view text_at(const std::string& path) const {
        const Node* node = image_->node_behind(path);
        return node != nullptr ? std::string_view(node->head) : "";
    }

    [[nodiscard]] Names names_ending(std::string_view extension) const {
        Names names = image_->names_in(files_.folder);
        std::erase_if(names, [extension](auto& name) { return !name.ends_with(extension) || name.starts_with("._"); });
        return names;
    }

    std::string snapshot_or(const std::string& folder) {
        const std::string_view commit = text_at(inside(folder, "refs/main"));
        std::string snapshot = inside(inside(folder, "snapshots"), commit);
        const auto has_a_dot = [](const std::string& name) { return name.find('.', 1) != std::string::npos; };
        if (commit.empty() || commit.contains('/') || image_->names_in(snapshot).empty()) return folder;
        if (std::ranges::any_of(image_->names_in(folder), has_a_dot)) return folder;
        files_.traits.set(trait_of(Feature::hub_cache));
        return snapshot;
    }

    // Whether modules.json lists anything but the folder itself and modules that are known to have no weights.
    [[nodiscard]] bool has_other_modules() const {
        if (!has("modules.json")) return false;
        const std::string_view text = text_at(path_of("modules.json"));
        const nlohmann::json modules = is_plain_json(text) ? nlohmann::json::parse(text) : nlohmann::json();
        return !modules.is_array() || std::any_of(modules.begin(), modules.end(), [this](const nlohmann::json& module) {
            if (!module.contains("path") || !module["path"].is_string() || !module.contains("type")) return true;
            const std::string folder = module["path"];
            const std::string type = module["type"].dump();
            if (folder.empty()) return !type.ends_with(".Transformer\"");
            const Names names = image_->names_in(path_of(folder));
            const bool has_no_weights = type.ends_with(".Pooling\"") || type.ends_with(".Normalize\"");
            return !has_no_weights || folder.contains('.') ||
                   names.size() > std::size_t{std::ranges::count(names, "config.json") > 0};
        });
    }

    Found in_the_folder() {
        if (has("snapshots")) return beyond("it is a Hub cache that does not plainly lead to one snapshot");
        if (has("model_index.json")) return beyond("it is a pipeline of several models");
        if (has_other_modules()) return beyond("its modules may have weights of their own");
        const std::string_view config = text_at(path_of("config.json"));
        if (config.contains("transformers_weights") && !config.contains(R"("transformers_weights": null)"))
            return beyond("its config may name the weights");
        if (has(index_name)) return by_index(path_of(index_name));
        if (holds_any(separated(names_ending(".json"), " "), ".safetensors."))
            return beyond("it has an index under another name");
        return unindexed();
    }

    Found around(const std::string& name) {
        const std::string path = path_of(name);
        if (leads_to_other_weights(path)) return beyond("MODEL is a link to a file of another model");
        if (name.ends_with(".json"))
            return name.contains("index.") && name != "model_index.json" ? by_index(path) : beyond("MODEL is no index");
        const bool is_a_shard = name.ends_with(".safetensors");
        if (!is_a_shard && !name.ends_with(".gguf") && !text_at(path).starts_with("GGUF"))
            return beyond("MODEL is neither safetensors nor a GGUF");
        if (!is_a_shard && holds_any(name, ".gguf. .gguf-")) return beyond("MODEL may be a piece of a GGUF");
        files_.format = is_a_shard ? Format::safetensors : Format::gguf;
        if (is_a_shard && has(index_name)) {
            Found indexed = by_index(path_of(index_name));
            if (!indexed || indexed->flaw || indexed->indexed_tensors.contains(path)) return indexed;
        }
        const auto is_an_index = [](const auto& entry) { return entry.first.contains(".index."); };
        if (is_a_shard && std::ranges::any_of(image_->nodes, is_an_index)) return beyond("an index lies near MODEL");
        return set_of(name);
    }

    [[nodiscard]] bool leads_to_other_weights(const std::string& path) const {
        for (std::string step = path; image_->resolved(step) && image_->nodes.contains(step);) {
            const Node& node = image_->nodes.at(step);
            if (node.kind != Node::Kind::link) break;
            step = node.target;
            if (holds_any(last_step_of(step), ".safetensors .gguf")) return true;
        }
        return false;
    }

    Found set_of(const std::string& name) {
        const auto member = SetMember::named(name);
        if (!member && holds_any(name, "-of- _of_ -OF-")) return beyond("its files are numbered in an unusual way");
        const Names set = member ? member->whole_set() : Names{name};
        for (const std::string& other : member ? image_->names_in(files_.folder) : Names()) {
            const bool is_alike = other.starts_with(member->before) && other.ends_with(member->extension);
            const bool is_of_the_usual_form = SetMember::named(other).has_value();
            if (is_alike && !is_of_the_usual_form && holds_any(other, "-of- _of_ -OF-"))
                return beyond("its files are numbered in an unusual way");
        }
        for (const std::string& each : set) files_.paths.push_back(path_of(each));
        return files_;
    }

    // Anything else that is large, or that stands for something large, might be the model.
    [[nodiscard]] bool is_outweighed(const Names& chosen) const {
        Wide own = 0;
        Wide others = 0;
        for (const std::string& name : image_->names_in(files_.folder)) {
            const Node* node = image_->node_behind(path_of(name));
            if (node == nullptr || name.ends_with(".json") || name.ends_with(".md") || name.ends_with(".txt")) continue;
            const bool is_chosen = std::ranges::count(chosen, name) > 0;
            if (!is_chosen && is_an_lfs_pointer(FileStart::of(*node))) return true;
            (is_chosen ? own : others) += node->size;
        }
        return others > own;
    }

    Found without_weights() {
        for (std::string name : image_->names_in(files_.folder)) {
            for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
            if (holds_any(name, ".safetensors .gguf")) return beyond("no file is plainly the model");
        }
        files_.format = Format::safetensors;
        files_.flaw = {no_shards, "it has no safetensors and no GGUF", !has("modules.json")};
        return files_;
    }

    Found unindexed() {
        for (const auto& [path, node] : image_->nodes) {
            if (holds_any(last_step_of(path), ".part .crdownload .opdownload .download .aria2 .incomplete .filepart"))
                return beyond("it has no index, and a download may be under way");
            if (parent_of(path) == files_.folder && leads_to_other_weights(path))
                return beyond("it has no index, and links to files of another model");
        }
        Names own = names_ending(".safetensors");
        if (own.empty()) {
            own = names_ending(".gguf");
            std::erase_if(own, [](const std::string& name) { return name.contains("mmproj"); });
            files_.format = Format::gguf;
        }
        if (own.empty()) return without_weights();

        const auto member = SetMember::named(own.front());
        const Names set = member ? member->whole_set() : Names{own.front()};
        const bool is_one_set = std::ranges::includes(set, own);
        const bool is_named_as_the_model = is_one_set && (member || own.front() == "model.safetensors");
        if (!is_named_as_the_model && is_outweighed(own)) return beyond("larger files lie beside it, and no index");
        if (is_one_set) return set_of(own.front());
        if (files_.format == Format::gguf) return beyond("it holds several GGUFs");
        for (const std::string& name : own) {
            if (holds_any(name, "-of- _of_ -OF- consolidated")) return beyond("it may hold more than one model");
            files_.paths.push_back(path_of(name));
        }
        return files_;
    }

    Found with_flaw(DamageKind kind, std::string_view what, bool has_one_refusal = true) {
        files_.flaw = {kind, fmt::format("{} {}", files_.index, what), has_one_refusal};
        return files_;
    }

    Found by_index(const std::string& path) {
        files_.index = path;
        files_.flaw = flaw_of_absence(*image_, path, Scope::index);
        if (files_.flaw) return files_;
        const std::string_view text = text_at(path);
        if (text.starts_with("\xFF\xFE")) return with_flaw(index_in_utf16, "is saved as UTF-16");
        const bool is_all_text = length_of_text(text) == image_->node_behind(path)->size;
        const bool is_plain = is_all_text && is_plain_json(text);
        if (!is_all_text || (!is_plain && !nlohmann::json::accept(text)))
            return with_flaw(index_cut_short, "is not JSON", false);
        if (!is_plain) return beyond("its index repeats a key, or nests deeply");
        const nlohmann::json index = nlohmann::json::parse(text);
        if (!index.is_object()) return with_flaw(index_not_an_object, "is no object", false);
        if (!index.contains("weight_map")) return beyond("its index has no weight map");
        files_.traits[trait_of(Feature::byte_order_mark)] = text.starts_with(utf8_mark);
        files_.traits[trait_of(Feature::crlf)] = text.contains("\r\n");
        return by_weight_map(index["weight_map"]);
    }

    Found by_weight_map(const nlohmann::json& map) {
        if (!map.is_object()) return with_flaw(map_not_an_object, "has a weight map that is no object");
        if (map.empty()) return with_flaw(map_empty, "has an empty weight map");
        std::map<std::string_view, Names*> by_spelling;
        for (const auto& [tensor, value] : map.items()) {
            if (!value.is_string()) return with_flaw(file_name_not_a_string, "names a file by no string", false);
            const auto& name = value.get_ref<const std::string&>();
            if (const auto known = by_spelling.find(name); known != by_spelling.end()) {
                known->second->push_back(tensor);
                continue;
            }
            if (name.starts_with('/')) return with_flaw(absolute_path, "names an absolute path", false);
            if (std::ranges::count(steps_of(name, '/'), "..") > 0)
                return with_flaw(parent_step, "names a path that climbs", false);
            const std::string last = last_step_of(name);
            if (last.empty() || last == "." || name.contains('\0')) return beyond("its index has an odd path");
            if (plain_path(name) != name) files_.traits.set(trait_of(Feature::respelled));
            Names& of_its_file = files_.indexed_tensors[path_of(plain_path(name))];
            of_its_file.push_back(tensor);
            by_spelling[name] = &of_its_file;
        }
        for (const auto& [file, tensors] : files_.indexed_tensors) files_.paths.push_back(file);
        return files_;
    }

    const Image* image_;
    ModelFiles files_;
};

}  // namespace

std::expected<ModelFiles, std::string> model_files_in(const Image& image) { return FileFinder(image).find(); }

std::optional<Flaw> flaw_of_absence(const Image& image, const std::string& path, Scope scope) {
    using enum DamageKind;
    const auto flaw = [&](DamageKind of_an_index, DamageKind of_a_shard, std::string_view what) {
        const bool is_missing = of_a_shard == shard_missing || of_a_shard == shard_dangling_link;
        Flaw found{.kind = scope == Scope::index ? of_an_index : of_a_shard, .what = fmt::format("{} {}", path, what)};
        if (scope == Scope::part) found = {.kind = part_missing, .what = found.what, .has_one_refusal = is_missing};
        return found;
    };
    const Node* node = image.node_behind(path);
    if (!image.resolved(path)) return flaw(index_link_loop, shard_link_loop, "is a link that leads in a circle");
    if (node == nullptr && image.nodes.contains(path)) {
        if (!image.resolved(path)->empty())
            return flaw(index_dangling_link, shard_dangling_link, "is a link to nothing");
        return flaw(index_is_a_folder, shard_is_a_folder, "is a folder");
    }
    if (node == nullptr) return flaw(index_dangling_link, shard_missing, "is missing");
    if (node->kind == Node::Kind::folder) return flaw(index_is_a_folder, shard_is_a_folder, "is a folder");
    if (node->kind == Node::Kind::fifo) return flaw(index_is_a_fifo, shard_is_a_fifo, "is a FIFO");
    if (node->kind == Node::Kind::unreadable_file) return flaw(index_unreadable, shard_unreadable, "cannot be read");
    return std::nullopt;
}

std::vector<std::string> files_named_in(std::string_view index) {
    const nlohmann::json root = nlohmann::json::parse(index, nullptr, false);
    if (!root.contains("weight_map")) return {};
    std::set<std::string> names;
    for (const nlohmann::json& value : root["weight_map"]) {
        if (value.is_string()) names.insert(value.get<std::string>());
    }
    return {names.begin(), names.end()};
}

}  // namespace loadproof::cases
