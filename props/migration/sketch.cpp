// A sketch has one of these on each line.
//
//   @ NAME                   starts a file
//   k KEY 1 2 | k KEY text   a GGUF key
//   t NAME TYPE DIMENSION…   a tensor
//   z COUNT                  zeros at the file's end
//   ? FLAG VALUE             a flag
//   * COUNT LINE             that line so many times, with its number in place of each #
//
// Any other line is the file's text.
#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "case/types.hpp"
#include "case_file/fields_json.hpp"
#include "core/text.hpp"
#include "migration/migration.hpp"
#include "render/image.hpp"

namespace loadproof::migration {
namespace {

using cases::ListedFile;
using Words = std::span<const std::string_view>;

std::vector<std::uint64_t> numbers_in(Words words) {
    std::vector<std::uint64_t> numbers;
    for (const std::string_view word : words) numbers.push_back(parse_digits(word).value_or(0));
    return numbers;
}

cases::ListedKey key_of(std::string_view name, Words values) {
    using cases::KeyType;
    if (!parse_digits(values[0]))
        return {.name = std::string(name), .type = KeyType::string, .text = std::string(values[0])};
    const std::vector<std::uint64_t> numbers = numbers_in(values);
    const KeyType type = std::ranges::max(numbers) > UINT32_MAX ? KeyType::u64 : KeyType::u32;
    if (numbers.size() == 1) return {.name = std::string(name), .type = type, .value = numbers[0]};
    return {.name = std::string(name), .type = type, .values = numbers};
}

struct SketchedFile {
    ListedFile listed;
    std::uint64_t zeros = 0;

    void add(std::string_view line, Words words) {
        if (words.size() >= 3 && words[0] == "k") {
            listed.keys.push_back(key_of(words[1], words.subspan(2)));
        } else if (words.size() >= 3 && words[0] == "t") {
            listed.tensors.push_back({std::string(words[1]), std::string(words[2]), numbers_in(words.subspan(3))});
        } else if (words.size() == 2 && words[0] == "z") {
            zeros = parse_digits(words[1]).value_or(0) % Bytes::limit;
        } else {
            listed.text.append(line).append("\n");
        }
    }

    // Its name gives its kind, and what does not suit that kind is dropped.
    ListedFile finish(const std::string& name) && {
        listed.path = name;
        if (listed.text.empty() && name.contains("gguf")) listed.kind = ListedFile::Kind::gguf;
        if (listed.text.empty() && name.ends_with(".safetensors")) listed.kind = ListedFile::Kind::safetensors;
        if (listed.kind != ListedFile::Kind::gguf) listed.keys.clear();
        std::erase_if(listed.tensors, [this](const cases::ListedTensor& tensor) {
            if (listed.kind == ListedFile::Kind::gguf)
                return cases::find_type<cases::ggml_types>(tensor.type) == nullptr;
            return listed.kind == ListedFile::Kind::file || cases::find_type<cases::dtypes>(tensor.type) == nullptr;
        });
        if (zeros > 0) listed.size = cases::render(listed).size + zeros;
        return std::move(listed);
    }
};

// Writes out the repeated lines, up to a few mebibytes.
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

void add_flag(cases::Manifest& manifest, std::vector<std::string>& flags, std::string name, std::string_view value) {
    if (name == "file" || name == "table") manifest.model = value;
    std::ranges::replace(name, '_', '-');
    const bool has_a_value = !value.empty() && name != "table";
    if (name != "file") flags.push_back(has_a_value ? fmt::format("--{}={}", name, value) : "--" + name);
}

}  // namespace

std::string manifest_of_sketch(std::string_view sketch) {
    const std::string text = with_repeats(sketch);
    cases::Manifest manifest;
    std::vector<std::string> flags;
    std::map<std::string, SketchedFile> files;
    SketchedFile* file = nullptr;
    for (const std::string_view line : split(text, '\n')) {
        const std::vector<std::string_view> words = split(line, ' ');
        if (words.size() == 2 && words[0] == "@") {
            file = &files[separated(split(words[1], '/'), "/")];
        } else if (words.size() >= 2 && words[0] == "?") {
            add_flag(manifest, flags, std::string(words[1]), words.size() > 2 ? words[2] : "");
        } else if (file != nullptr) {
            file->add(line, words);
        }
    }
    files.erase("");
    for (auto& [name, sketched] : files) manifest.files.push_back(std::move(sketched).finish(name));
    cases::FieldWriter writer{.may_pack = true};
    nlohmann::ordered_json root = writer.json_of(manifest);
    if (!flags.empty()) root["flags"] = writer.json_of(flags);
    writer.add_pack(root);
    return root.dump();
}

}  // namespace loadproof::migration
