#include "fuzz/targets/sketch.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "case/types.hpp"
#include "core/text.hpp"
#include "fuzz/targets/inputs.hpp"
#include "render/gguf_writer.hpp"
#include "render/json_text.hpp"
#include "seed_lists.hpp"

namespace loadproof::fuzz {
namespace {

using Words = std::span<const std::string_view>;

std::vector<std::uint64_t> numbers_in(Words words) {
    std::vector<std::uint64_t> numbers;
    for (const std::string_view word : words) numbers.push_back(parse_digits(word).value_or(0));
    return numbers;
}

class SketchedFile {
public:
    void add(std::string_view line, Words words) {
        if (words.size() >= 3 && words[0] == "k") {
            add_key(words[1], words.subspan(2));
        } else if (words.size() >= 3 && words[0] == "t") {
            add_tensor(words[1], words[2], numbers_in(words.subspan(3)));
        } else if (words.size() == 2 && words[0] == "z") {
            zeros_ = parse_digits(words[1]).value_or(0) % Bytes::limit;
        } else {
            text_.append(line).append("\n");
        }
    }

    [[nodiscard]] cases::Node finish(std::string_view name) const {
        cases::Node node = cases::Node::with_text(text_);
        if (text_.empty() && name.contains("gguf")) node = keys_.finish({}, tensors_, 32).file;
        if (text_.empty() && name.ends_with(".safetensors")) {
            node = cases::Node::with_text(fmt::format("{}{{{}}}", number_bytes(entries_.size() + 2), entries_));
            node.size += data_bytes_;
        }
        node.size = std::max<std::uint64_t>(node.size + zeros_, node.head.size());
        return node;
    }

private:
    void add_key(std::string_view key, Words values) {
        if (!parse_digits(values[0])) return keys_.text(key, values[0]);
        const bool is_wide = std::ranges::max(numbers_in(values)) > UINT32_MAX;
        if (values.size() == 1) return keys_.count(key, numbers_in(values)[0]);
        keys_.numbers(key, is_wide ? cases::GgufWriter::u64 : cases::GgufWriter::u32, numbers_in(values));
    }

    void add_tensor(std::string_view name, std::string_view type, const std::vector<std::uint64_t>& shape) {
        if (cases::find_type<cases::ggml_types>(type) != nullptr) {
            tensors_.push_back(
                cases::gguf_tensor(std::string(name), type, shape.empty() ? std::vector<std::uint64_t>{1} : shape));
            tensors_.back().shape = shape;
        }
        const cases::Dtype* dtype = cases::find_type<cases::dtypes>(type);
        if (dtype == nullptr) return;
        const std::uint64_t start =
            std::exchange(data_bytes_, data_bytes_ + (element_count(shape).value_or(0) * dtype->bits / 8));
        if (!entries_.empty()) entries_ += ',';
        cases::append_json_string(entries_, name, false);
        entries_ +=
            fmt::format(R"(:{{"dtype":"{}","shape":{},"data_offsets":[{},{}]}})", type, shape, start, data_bytes_);
    }

    std::string text_;
    cases::GgufWriter keys_{false};
    std::vector<cases::GgufTensor> tensors_;
    std::string entries_;
    std::uint64_t data_bytes_ = 0;
    std::uint64_t zeros_ = 0;
};

void take_flag(Sketch& sketch, std::string_view flag, const std::string& value) {
    auto& [image, request, machine, launch] = sketch;
    const std::uint64_t number = parse_digits(value).value_or(0);
    if (flag == "file" || flag == "table") request.file = value;
    if (flag == "table") request.is_table = true;
    if (flag == "variant") request.variant = value;
    if (flag == "with" && request.companions.size() < 2) request.companions.push_back({.file = value});
    if (flag == "with_folder" && request.companions.size() < 2) request.companions.push_back({.folder = value});
    if (flag == "context") request.cache = {.context = number};
    if (flag == "parallel" && request.cache) request.cache->parallel = number;
    if (flag == "ubatch" && request.cache) request.cache->ubatch_size = number;
    if (flag == "type_k" && request.cache) request.cache->key_type = value;
    if (flag == "cache_bytes") request.stated_cache = Bytes::of(number);
    if (flag == "grow") launch.grow = static_cast<Grow>(number % 3);
    if (flag == "by_sequence") launch.advises_by_sequence = true;
    if (flag == "bank_format") request.bank_format = static_cast<BankFormat>(number % bank_format_names.size());
    if (flag == "sizes_only") request.depth = Depth::sizes_only;
    if (flag == "compact") request.layout = Layout::compact;
    if (flag == "no_device") machine.devices.clear();
    for (Device& device : machine.devices) {
        if (flag == "device") device.free = Bytes::of(number);
        if (flag == "total") device.total = Bytes::of(number);
        if (flag == "unprobed") device.unknown_because = value;
    }
    if (flag == "host") machine.host.free = Bytes::of(number);
    if (flag == "unified") machine.is_unified = true;
    if (flag == "wsl") machine.host.is_wsl = true;
    if (flag == "unprobed") machine.host.unknown_because = value;
    if (flag == "pin_budget") launch.reserves.pin_budget = Bytes::of(number);
    if (flag == "experts") launch.experts = static_cast<Experts>(number % 3);
    if (flag == "slots") launch.slots = number;
    if (flag == "staging") launch.staging_slots = number;
}

std::vector<std::string> sketches_in(std::string_view list) {
    std::vector<std::string> sketches;
    std::string start;
    for (const std::string_view line : split(list, '\n')) {
        const std::string text(line.substr(std::min<std::size_t>(line.size(), 2)));
        if (line.starts_with('=')) start = text;
        if (line.starts_with('+')) std::ranges::replace(sketches.emplace_back(start + text), '|', '\n');
    }
    return sketches;
}

}  // namespace

std::vector<std::string> sketch_seeds() { return sketches_in(sketch_list); }
std::vector<std::string> disk_seeds() { return sketches_in(disk_list); }

std::string with_repeats(std::string_view text) {
    std::string whole;
    for (std::string_view line : split(text, '\n')) {
        const std::size_t count_end = line.find(' ', 2);
        if (!line.starts_with("* ") || count_end == std::string_view::npos) {
            whole.append(line).append("\n");
            continue;
        }
        const std::uint64_t count = parse_digits(line.substr(2, count_end - 2)).value_or(0);
        for (std::uint64_t copy = 0; copy < count && whole.size() < (2_MiB).count(); ++copy) {
            for (const char c : line.substr(count_end + 1))
                whole += c == '#' ? std::to_string(copy) : std::string(1, c);
            whole += '\n';
        }
    }
    return whole;
}

Sketch read_sketch(std::string_view text) {
    Sketch sketch;
    std::map<std::string, SketchedFile> files;
    SketchedFile* file = nullptr;
    for (const std::string_view line : split(text, '\n')) {
        const std::vector<std::string_view> words = split(line, ' ');
        if (words.size() == 2 && words[0] == "@") {
            file = &files[fmt::to_string(fmt::join(split(words[1], '/'), "/"))];
        } else if (words.size() >= 2 && words[0] == "?") {
            take_flag(sketch, words[1], std::string(words.size() > 2 ? words[2] : ""));
        } else if (file != nullptr) {
            file->add(line, words);
        }
    }
    files.erase("");
    for (const auto& [name, sketched] : files) sketch.image.add(name, sketched.finish(name));
    return sketch;
}

}  // namespace loadproof::fuzz
