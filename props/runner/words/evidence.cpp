#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "case/model_facts.hpp"
#include "case/paths.hpp"
#include "core/text.hpp"
#include "oracle/bounded_json.hpp"
#include "oracle/read_header.hpp"
#include "runner/finding_words.hpp"
#include "subjects/serving.hpp"

namespace loadproof::runner {
namespace {

using cases::Image;
using cases::Node;
using Lines = std::vector<std::string>;

constexpr std::size_t most_lines = 5;

std::string shortened(std::string_view text, std::size_t most) {
    return text.size() <= most ? std::string(text) : fmt::format("{}…", text.substr(0, most));
}

std::string on_one_line(std::string_view text) {
    std::string line;
    for (const std::string_view part : split(text, '\n')) line += trimmed(part);
    return line;
}

std::string bytes_around(std::string_view head, std::size_t at) {
    const std::string_view shown = head.substr(at - std::min<std::size_t>(at, 12), 60);
    if (cases::length_of_text(shown) == shown.size()) return '`' + on_one_line(shown) + '`';
    std::vector<std::string> bytes;
    for (const char byte : head.substr(at, 12))
        bytes.push_back(fmt::format("{:02x}", static_cast<unsigned char>(byte)));
    return separated(bytes, " ");
}

std::string described(const Node& node) {
    using enum Node::Kind;
    if (node.kind == folder) return "a folder";
    if (node.kind == fifo) return "a FIFO";
    if (node.kind == link) return "a link to " + node.target;
    if (node.kind == unreadable_file) return "a file that may not be read";
    const bool is_a_shard = node.head.size() > 8 && node.head[8] == '{';
    const std::string_view text = std::string_view(node.head).substr(is_a_shard ? 8 : 0, 2000);
    const bool is_text = !text.empty() && cases::length_of_text(text) == text.size();
    return counted(node.size, "byte") + (is_text ? ": " + shortened(on_one_line(text), 160) : "");
}

std::string change_to(const Node& intact, const Node& node) {
    if (node.kind != intact.kind) return "is " + described(node);
    if (intact.head.starts_with(node.head))
        return fmt::format("has {}, and not {}", counted(node.size, "byte"), grouped(intact.size));
    const bool are_shards =
        std::min(node.head.size(), intact.head.size()) > 8 && node.head[8] == '{' && intact.head[8] == '{';
    const std::size_t start = are_shards && node.head.substr(8) != intact.head.substr(8) ? 8 : 0;
    const auto differing =
        std::ranges::mismatch(std::string_view(node.head).substr(start), std::string_view(intact.head).substr(start));
    const auto at = static_cast<std::size_t>(std::to_address(differing.in1) - node.head.data());
    return fmt::format("has {} at byte {}", bytes_around(std::string_view(node.head).substr(start), at - start),
                       grouped(at));
}

Lines damage_in(const Case& example, const Image& image) {
    Case whole = example;
    whole.damage.reset();
    const Image intact = cases::render(whole);
    Lines lines;
    for (const auto& [path, node] : intact.nodes) {
        const auto found = image.nodes.find(path);
        if (found == image.nodes.end()) {
            lines.push_back(path + " is not there");
        } else if (const Node& now = found->second;
                   std::tie(now.kind, now.size, now.head) != std::tie(node.kind, node.size, node.head)) {
            lines.push_back(path + ' ' + change_to(node, now));
        }
    }
    for (const auto& [path, node] : image.nodes) {
        if (!intact.nodes.contains(path) && node.kind != Node::Kind::folder)
            lines.push_back(path + ": " + described(node));
    }
    return lines;
}

bool is_an_extra(std::string_view name, const Case& example) {
    const auto names_it = [name](std::string_view extra) {
        return name.ends_with(extra.substr(extra.starts_with('/') ? 1 : 0));
    };
    return example.body() != nullptr && std::ranges::any_of(example.body()->extras, names_it);
}

std::string key_in_words(const cases::ListedKey& key) {
    if (key.values) return fmt::format("{} {}", key.name, shortened('[' + separated(*key.values, ", ") + ']', 40));
    return key.name + ' ' + (key.type == cases::KeyType::string ? shortened(key.text, 40) : std::to_string(key.value));
}

// Of a GGUF, the keys that its cache follows from, or else the tensors of the types that the fault needs.
Lines contents_of_gguf(const Node& file, const Finding& finding) {
    const cases::HeaderReading reading = cases::read_gguf(cases::FileStart::of(file));
    if (!reading.listed) return {};
    Lines lines;
    for (std::size_t i = 0; i < reading.tensor_bytes.size() && lines.size() < 2; ++i) {
        const auto& [name, type, shape] = reading.listed->tensors[i];
        if (finding.causes[cases::trait_of_ggml_type(type)] || name.starts_with("extra."))
            lines.push_back(fmt::format("{}: {} [{}], {}", name, type, separated(shape, ", "),
                                        counted(reading.tensor_bytes[i], "byte")));
    }
    Lines keys;
    for (const cases::ListedKey& key : reading.listed->keys) {
        const bool is_of_the_cache =
            contains_any(key.name, "architecture block_count embedding_length attention. ssm. nextn") ||
            is_an_extra(key.name, finding.example) ||
            (finding.property.contains(rehearsal.name) && key.name.ends_with(".context_length"));
        const bool is_a_number = key.type != cases::KeyType::f32 && key.type != cases::KeyType::encoded;
        if (is_a_number && (finding.example.serving ? is_of_the_cache : contains_any(key.name, "alignment split.")))
            keys.push_back(key_in_words(key));
    }
    if (!keys.empty()) lines.push_back(listed(keys, 12));
    return lines;
}

// An engine that is rehearsed chooses whatever its command leaves open.
Lines settings_in_words(const Finding& finding) {
    const Quantity& quantity = quantity_named("cache_bytes");
    Case usual = finding.example;
    leave_out(~Traits(), usual);
    const std::vector<Setting> defaults = settings_of({usual, quantity});
    Lines words;
    for (std::size_t at = 0; const Setting& setting : settings_of({finding.example, quantity})) {
        const bool is_chosen =
            finding.property.contains(rehearsal.name) && !finding.replay_command.contains("{context}");
        if (setting.value != defaults.at(at++).value || (setting.name == "context" && !is_chosen))
            words.push_back(fmt::format("{} {}", setting.name, setting.text()));
    }
    return words.empty() ? Lines() : Lines{"asked with " + listed(words, words.size())};
}

// Those that a cache follows from, and those of its extras that the fault needs.
std::string fields_in_words(const Node& config, const Case& example) {
    const auto outer = cases::parse_bounded_json(config.head);
    if (!outer || !outer->is_object()) return "config.json cannot be read";
    const auto& fields = outer->contains("text_config") ? outer->at("text_config") : *outer;
    Lines words;
    for (const auto& [name, value] : fields.items()) {
        const bool is_of_the_cache = contains_any(name,
                                                  "model_type num_hidden_layers head window layer_types lora_rank "
                                                  "state mamba linear_ conv pattern block_type shared_layers") ||
                                     name == "hidden_size";
        if (is_of_the_cache || is_an_extra(name, example)) words.push_back(name + ' ' + shortened(value.dump(), 60));
    }
    return "config.json: " + listed(words, 16);
}

Lines files_in(const Image& image, const Finding& finding) {
    Lines lines;
    const Node* gguf = finding.example.format() == cases::Format::gguf ? image.node_behind(image.named_file) : nullptr;
    if (gguf != nullptr) lines = contents_of_gguf(*gguf, finding);
    if (finding.example.serving) {
        if (const Node* config = image.node_behind("config.json"))
            lines.push_back(fields_in_words(*config, finding.example));
        if (const cases::Body* body = finding.example.body(); body != nullptr && !body->extras.empty())
            lines.push_back("as its real writer has them, or leaves them out: " + listed(body->extras, 6));
        std::ranges::move(settings_in_words(finding), std::back_inserter(lines));
        return lines;
    }
    for (const auto& [path, node] : image.nodes) {
        if (node.kind != Node::Kind::folder)
            lines.push_back(shortened(cases::inside(image.folder, path), 300) + ": " + described(node));
    }
    return lines;
}

}  // namespace

std::vector<std::string> evidence_of(const Finding& finding) {
    if (finding.example.machine() != nullptr) return machine_in_words(*finding.example.machine());
    const Image image = cases::render(finding.example);
    Lines lines = finding.example.damage ? damage_in(finding.example, image) : files_in(image, finding);
    if (lines.size() <= most_lines) return lines;
    const std::size_t more = lines.size() - (most_lines - 1);
    lines.resize(most_lines - 1);
    lines.push_back(fmt::format("and {} more", grouped(more)));
    return lines;
}

}  // namespace loadproof::runner
