#include "oracle/reading.hpp"

#include <algorithm>
#include <deque>
#include <set>

#include <fmt/core.h>

#include "case/model_facts.hpp"
#include "case/paths.hpp"

namespace loadproof::cases {
namespace {

class ModelReader {
public:
    explicit ModelReader(const Manifest& manifest) : reading_{.image = render(manifest)} {
        auto files = model_files_in(reading_.image);
        if (!files) reading_.why_no_answer = files.error();
        if (files) reading_.files = std::move(*files);
        if (files && files->format != manifest.format) reading_.why_no_answer = "its files are of another format";
    }

    Reading read() && {
        const ModelFiles& files = reading_.files;
        if (files.flaw) reading_.flaws.push_back(*files.flaw);
        for (const std::string& path : files.paths) read_file(path);
        if (reading_.is_healthy() && is_gguf()) check_parts();
        if (reading_.is_healthy()) check_names();
        if (reading_.sum.weight_bytes >= count_limit) reading_.why_no_answer = "its files pass 2^53 bytes";
        if (reading_.is_healthy()) find_banks();
        find_the_stack();
        look_around();
        if (reading_.has_an_answer() && !reading_.flaws.empty())
            reading_.traits.set(trait_of(reading_.flaws.front().kind));
        return std::move(reading_);
    }

private:
    using enum DamageKind;
    using enum Feature;

    [[nodiscard]] bool is_gguf() const { return reading_.files.format == Format::gguf; }

    void note(Feature feature, bool is_present) {
        if (is_present) reading_.traits.set(trait_of(feature));
    }

    void add_flaw(const std::string& path, Flaw flaw) {
        flaw.what = fmt::format("{} {}", path, flaw.what);
        reading_.flaws.push_back(std::move(flaw));
    }

    void read_file(const std::string& path) {
        if (auto absence = flaw_of_absence(reading_.image, path, is_gguf() ? Scope::part : Scope::shard)) {
            if (absence->kind == shard_missing && reading_.files.index.empty()) absence->kind = numbered_shard_missing;
            return reading_.flaws.push_back(*absence);
        }
        const FileStart start = FileStart::of(*reading_.image.node_behind(path));
        if (reading_.image.node_behind(path + ".aria2") != nullptr)
            return add_flaw(path, {is_gguf() ? part_downloading : shard_downloading, "is being downloaded"});
        if (is_an_lfs_pointer(start))
            return add_flaw(path, {is_gguf() ? part_is_a_pointer : shard_is_a_pointer, "is a Git LFS pointer"});

        HeaderReading header = is_gguf() ? read_gguf(start) : read_safetensors(start);
        if (header.is_unusual) reading_.why_no_answer = fmt::format("readers differ on the header of {}", path);
        if (header.flaw) add_flaw(path, *header.flaw);
        if (!header.listed) return;
        reading_.traits |= header.traits;
        reading_.sum.weight_bytes += start.size;
        reading_.tensors += header.tensor_bytes.size();
        for (const std::uint64_t bytes : header.tensor_bytes) reading_.sum.tensor_bytes += bytes;
        note(large_file, start.size >= std::uint64_t{1} << 31U);
        note(several_tensors, header.tensor_bytes.size() > 1);
        if (!reading_.files.index.empty()) hold_to_the_index(path, header);
        reading_.listed[path] = std::move(*header.listed);
    }

    void hold_to_the_index(const std::string& path, const HeaderReading& header) {
        const std::vector<std::string>& indexed = reading_.files.indexed_tensors.at(path);
        std::set<std::string_view> unmet(indexed.begin(), indexed.end());
        for (std::size_t i = 0; i < header.tensor_bytes.size(); ++i) {
            if (unmet.erase(header.listed->tensors[i].name) > 0) continue;
            reading_.stale_tensor_bytes += header.tensor_bytes[i];
            note(stale_tensor, true);
        }
        if (!unmet.empty()) add_flaw(path, {tensor_not_in_its_shard, "lacks a tensor that the index maps to it"});
    }

    void check_parts() {
        const std::vector<std::string>& parts = reading_.files.paths;
        const std::vector<ListedKey>& first = reading_.listed.at(parts.front()).keys;
        if (count_among(first, "split.count").value_or(1) > parts.size())
            return add_flaw(parts.front(), {part_missing, "is of a model with more parts", false});
        if (parts.size() == 1) return;
        for (std::size_t part = 0; part < parts.size(); ++part) {
            const std::vector<ListedKey>& keys = reading_.listed.at(parts[part]).keys;
            const std::uint64_t count = count_among(keys, "split.count").value_or(part == 0 ? 1 : parts.size());
            if (count_among(keys, "split.no") != part || count != parts.size())
                add_flaw(parts[part], {part_misnumbered, "says that it is another part", false});
        }
        if (count_among(first, "split.tensors.count") != reading_.tensors)
            add_flaw(parts.front(), {split_total_wrong, "miscounts the tensors of its parts", false});
    }

    void check_names() {
        if (!reading_.files.index.empty()) return;
        std::set<std::string_view> names;
        for (const auto& [path, file] : reading_.listed) {
            for (const ListedTensor& tensor : file.tensors) {
                if (names.insert(tensor.name).second) continue;
                if (is_gguf()) return add_flaw(path, {tensor_in_two_parts, "repeats a tensor of another part", false});
                reading_.why_no_answer = "it has no index, and its files may be copies of one another";
                return;
            }
            for (const ListedKey& key : file.keys) {
                const bool is_a_companion = key.name == "general.type" && key.text != "model";
                if (is_a_companion && reading_.image.named_file == reading_.files.folder)
                    reading_.why_no_answer = "its one GGUF says that it is no model";
            }
        }
    }

    void find_banks() {
        if (is_gguf()) {
            std::vector<ListedTensor> tensors;
            for (const auto& [path, file] : reading_.listed)
                tensors.insert(tensors.end(), file.tensors.begin(), file.tensors.end());
            reading_.same_banks = model_with_the_banks_of(reading_.listed.begin()->second.keys, tensors);
            return;
        }
        const auto hints_at_experts = [](const ListedTensor& tensor) {
            return tensor.name.contains("expert") || tensor.name.contains("moe") || tensor.name.contains("switch_mlp");
        };
        for (const auto& [path, file] : reading_.listed) {
            if (std::ranges::any_of(file.tensors, hints_at_experts)) return;
        }
        reading_.same_banks = GgufModel{.geometry = {.layers = {Layer()}}};
    }

    void find_the_stack() {
        std::map<std::string, std::set<std::uint64_t>> stacks;
        for (const auto& [path, file] : reading_.listed) {
            for (const ListedTensor& tensor : file.tensors) {
                const auto place = LayerPlace::named(tensor.name);
                if (place && !place->stack.contains("vis")) stacks[place->stack].insert(place->number);
            }
        }
        for (const auto& [stack, numbers] : stacks) {
            if (numbers.size() <= reading_.layers) continue;
            reading_.stack = stack;
            reading_.layers = numbers.size();
        }
        note(several_layers, reading_.layers > 1);
    }

    void look_around() {
        const auto& [format, folder, index, paths, indexed, flaw, traits] = reading_.files;
        reading_.traits |= traits;
        note(is_gguf() ? split : several_files, paths.size() > 1);
        note(many_shards, !is_gguf() && paths.size() >= 50);
        note(no_index, !is_gguf() && index.empty());
        note(no_tensors, is_gguf() && reading_.is_healthy() && reading_.tensors == 0);
        for (const std::string& path : paths) {
            note(subfolder, parent_of(path) != folder);
            note(link, reading_.image.resolved(path) != path);
            note(hidden_name, last_step_of(path).starts_with('.'));
            note(other_extension, !is_gguf() && !path.ends_with(".safetensors"));
        }
        for (const std::string& name : is_gguf() ? std::vector<std::string>() : reading_.image.names_in(folder)) {
            const std::string path = inside(folder, name);
            const Node* node = reading_.image.node_behind(path);
            if (node == nullptr || !name.ends_with(".safetensors") || std::ranges::binary_search(paths, path)) continue;
            note(name.starts_with("._") ? macos_twin : unindexed_file, true);
            FileSum& stray = reading_.unindexed.emplace_back(FileSum{.weight_bytes = node->size});
            for (const std::uint64_t bytes : read_safetensors(FileStart::of(*node)).tensor_bytes)
                stray.tensor_bytes += bytes;
        }
    }

    Reading reading_;
};

}  // namespace

std::shared_ptr<const Reading> reading_of(const Manifest& manifest) {
    thread_local std::deque<std::pair<Manifest, std::shared_ptr<const Reading>>> recent;
    const auto known = std::ranges::find_if(recent, [&manifest](const auto& each) { return each.first == manifest; });
    if (known == recent.end()) {
        // Room is made first, since a large reading takes hundreds of megabytes.
        const bool is_large = !recent.empty() && recent.front().second->tensors > 100'000;
        recent.resize(std::min<std::size_t>(recent.size(), is_large ? 1 : 2));
        recent.emplace_front(manifest, std::make_shared<Reading>(ModelReader(manifest).read()));
    } else {
        std::rotate(recent.begin(), known, known + 1);
    }
    return recent.front().second;
}

std::optional<std::uint64_t> count_among(const std::vector<ListedKey>& keys, std::string_view name) {
    using enum KeyType;
    const auto key = std::ranges::find(keys, name, &ListedKey::name);
    if (key == keys.end() || key->values) return std::nullopt;
    const bool is_whole = key->type != f32 && key->type != f64 && key->type != string && key->type != encoded;
    return is_whole ? std::optional(key->value) : std::nullopt;
}

}  // namespace loadproof::cases
