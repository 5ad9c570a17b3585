#include "checkpoint/file_names.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "core/text.hpp"

namespace loadproof {
namespace {

constexpr std::string_view digit_characters = "0123456789";
constexpr std::string_view of = "-of-";

bool is_macos_twin(std::string_view name) { return name.starts_with("._"); }

// What the members of a set have in common. Their numbers may differ in width, the last one too.
auto set_key(const NumberedName& name) {
    const std::size_t extension = name.after.find_first_not_of(digit_characters, of.size());
    return std::tuple(name.before, name.last, name.after.substr(std::min(extension, name.after.size())));
}

// "model.fp16.safetensors", for "model.fp16-00001-of-00002.safetensors".
std::string without_numbers(std::string_view name) {
    const auto numbered = numbered_name(name);
    if (!numbered) return std::string(name);
    return fmt::format("{}{}", numbered->before.substr(0, numbered->before.size() - 1),
                       std::get<2>(set_key(*numbered)));
}

Result<void> check_complete(std::span<const NumberedName> sorted_members) {
    const NumberedName& any = sorted_members.front();
    std::uint64_t next = 1;
    for (const NumberedName& member : sorted_members) {
        if (member.number == next) ++next;
    }
    if (next > any.last) return {};
    return refuse(Code::missing_file, any.with_number(next), "it is missing from the numbered set that {} belongs to",
                  any.with_number(any.number));
}

}  // namespace

bool is_safetensors_name(std::string_view name) { return name.ends_with(".safetensors") && !is_macos_twin(name); }

bool is_gguf_name(std::string_view name) {
    constexpr std::string_view extension = ".gguf";
    return name.size() >= extension.size() && !is_macos_twin(name) &&
           equal_ignoring_case(name.substr(name.size() - extension.size()), extension);
}

bool is_index_name(std::string_view name) {
    return name.ends_with(".json") && name.contains(".safetensors.") && name.contains(".index.") &&
           !is_macos_twin(name);
}

bool is_of_variant(std::string_view name, std::string_view variant) {
    const std::string plain = without_numbers(name);
    return plain.contains(fmt::format(".{}.", variant)) || plain.ends_with(fmt::format("-{}.gguf", variant));
}

std::vector<std::string> rival_variants(std::span<const std::string> safetensors_names) {
    std::map<std::string, std::set<std::string>> variants_by_stem;
    for (const std::string& name : safetensors_names) {
        std::string stem = without_numbers(name);
        stem.resize(std::min(stem.rfind('.'), stem.size()));
        const std::size_t dot = std::min(stem.find('.', 1), stem.size());
        variants_by_stem[stem.substr(0, dot)].insert(stem.substr(std::min(dot + 1, stem.size())));
    }
    for (const auto& [stem, variants] : variants_by_stem) {
        if (variants.size() > 1) return {variants.begin(), variants.end()};
    }
    return {};
}

std::optional<std::string_view> foreign_format_of(std::string_view name) {
    constexpr auto formats = std::to_array<std::pair<std::string_view, std::string_view>>({
        {".bin", "PyTorch pickle"},
        {".bin.index.json", "PyTorch pickle"},
        {".pt", "PyTorch pickle"},
        {".pth", "PyTorch pickle"},
        {".ckpt", "PyTorch pickle"},
        {".onnx", "ONNX"},
        {".h5", "HDF5"},
        {".msgpack", "Flax"},
        {".npz", "NumPy"},
    });
    for (const auto& [extension, format] : formats) {
        if (name.ends_with(extension)) return format;
    }
    return std::nullopt;
}

std::string NumberedName::with_number(std::uint64_t other) const {
    return fmt::format("{}{:0{}}{}", before, other, digits, after);
}

std::optional<NumberedName> numbered_name(std::string_view name) {
    const std::size_t middle = name.rfind(of);
    if (middle == std::string_view::npos) return std::nullopt;
    const std::size_t start = name.substr(0, middle).find_last_not_of(digit_characters) + 1;  // npos + 1 is 0.
    const std::string_view rest = name.substr(middle + of.size());

    const auto number = parse_digits(name.substr(start, middle - start));
    const auto last = parse_digits(rest.substr(0, rest.find_first_not_of(digit_characters)));
    if (!number || !last || *number > *last) return std::nullopt;
    return NumberedName{.before = name.substr(0, start),
                        .after = name.substr(middle),
                        .number = *number,
                        .last = *last,
                        .digits = middle - start};
}

Result<std::vector<std::string>> numbered_set(const NumberedName& member, std::span<const std::string> names) {
    std::vector<NumberedName> members;
    for (const std::string& name : names) {
        const auto other = numbered_name(name);
        if (other && set_key(*other) == set_key(member)) members.push_back(*other);
    }
    if (members.empty()) members.push_back(member);  // The named file itself is missing.
    std::ranges::stable_sort(members, {}, &NumberedName::number);
    TRY(check_complete(members));

    std::vector<std::string> set;
    set.reserve(members.size());
    for (const NumberedName& each : members) set.push_back(each.with_number(each.number));
    return set;
}

Result<void> check_numbered_sets(std::span<const std::string> names) {
    std::map<decltype(set_key({})), std::vector<NumberedName>> sets;
    for (const std::string& name : names) {
        if (const auto member = numbered_name(name)) sets[set_key(*member)].push_back(*member);
    }
    for (auto& [key, members] : sets) {
        std::ranges::sort(members, {}, &NumberedName::number);
        TRY(check_complete(members));
    }
    return {};
}

}  // namespace loadproof
