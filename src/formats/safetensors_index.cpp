#include "formats/safetensors_index.hpp"

#include <unordered_map>

#include "core/async.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "formats/json.hpp"
#include "formats/plain_index.hpp"
#include "io/subfolder.hpp"
#include "io/text_file.hpp"
#include "os/arena.hpp"

namespace loadproof {
namespace {

Result<std::string> plain_spelling(std::string_view name, const std::string& index_path) {
    if (name.empty()) return refuse(Code::malformed_index, index_path, "a tensor is mapped to an empty file name");
    std::string plain = TRY(path_that_stays_inside(name, index_path));
    if (plain.empty() || name.ends_with('/') || name.ends_with("/.")) {
        return refuse(Code::not_a_file, name, "{} names a folder where a file is expected", index_path);
    }
    return plain;
}

// Numbers the files that an index names, whatever their spelling.
class FileNumbers {
public:
    explicit FileNumbers(SafetensorsIndex& index) : index_(&index) {}

    Result<std::uint32_t> number_of(std::string_view spelling) {
        if (last_ && last_->first == spelling) return last_->second;  // Neighbours mostly share a file.

        std::string plain = TRY(plain_spelling(spelling, index_->path));
        const auto [entry, is_new] = numbers_.try_emplace(plain, static_cast<std::uint32_t>(numbers_.size()));
        if (is_new) {
            index_->files.push_back(std::move(plain));
            index_->tensors_by_file.emplace_back();
        }
        if (numbers_.size() > limits::shards) {
            return refuse(Code::over_limit, index_->path, "it names more than {} files", grouped(limits::shards));
        }
        last_.emplace(spelling, entry->second);
        return entry->second;
    }

private:
    SafetensorsIndex* index_;
    std::unordered_map<std::string, std::uint32_t> numbers_;
    std::optional<std::pair<std::string, std::uint32_t>> last_;
};

Result<void> read_weight_map(JsonValue value, SafetensorsIndex& index) {
    const auto map = as<JsonObject>(value);
    if (!map || map->size() == 0) {
        return refuse(Code::malformed_index, index.path, "weight_map must map tensors to files, but it is {}",
                      map ? "empty" : described(value));
    }
    if (map->size() > limits::tensors) {
        return refuse(Code::over_limit, index.path, "it maps more than {} tensors", grouped(limits::tensors));
    }
    FileNumbers files(index);
    for (const auto [tensor, target] : *map) {
        const auto spelling = as<std::string_view>(target);
        if (!spelling) {
            return refuse(Code::malformed_index, index.path, "tensor {} must map to a file name, not to {}",
                          excerpt(tensor), described(target));
        }
        const std::uint32_t file = TRY(files.number_of(*spelling));
        index.tensors_by_file[file].emplace_back(tensor);
    }
    return {};
}

// Which names may have a twin, going by their hashes. Few do, and a table of all of them would not fit the cache.
class TwinFilter {
public:
    explicit TwinFilter(const SafetensorsIndex& index) : is_shared_(std::bit_ceil(16 * index.tensor_count())) {
        std::vector<bool> is_taken(is_shared_.size());
        for (const std::vector<HashedName>& names : index.tensors_by_file) {
            for (const HashedName& name : names) {
                if (is_taken[place_of(name)]) {
                    is_shared_[place_of(name)] = true;
                    most_suspects_ += 2;
                }
                is_taken[place_of(name)] = true;
            }
        }
    }

    [[nodiscard]] bool suspects(const HashedName& name) const { return is_shared_[place_of(name)]; }
    [[nodiscard]] std::size_t most_suspects() const { return most_suspects_; }

private:
    [[nodiscard]] std::size_t place_of(const HashedName& name) const {
        return std::rotr(name.hash, 8) & (is_shared_.size() - 1);
    }

    std::vector<bool> is_shared_;
    std::size_t most_suspects_ = 0;
};

// A name may be mapped twice, if to one file.
Result<void> drop_repeats(SafetensorsIndex& index) {
    const TwinFilter filter(index);
    NameTable seen(filter.most_suspects());
    std::vector<std::size_t> seen_in;  // For each of those, its file.
    for (std::size_t file = 0; file < index.files.size(); ++file) {
        std::vector<HashedName>& names = index.tensors_by_file[file];
        auto kept_end = names.begin();
        for (const HashedName name : names) {
            const auto [number, is_new] = filter.suspects(name) ? seen.add(name) : NameTable::Added{.is_new = true};
            seen_in.resize(seen.size(), file);
            if (is_new) {
                *kept_end++ = name;
            } else if (seen_in[number] != file) {
                return refuse(Code::malformed_index, index.path, "tensor {} is mapped to both {} and {}",
                              excerpt(name.text), excerpt(index.files[seen_in[number]]), excerpt(index.files[file]));
            }
        }
        names.erase(kept_end, names.end());
    }
    return {};
}

// Writers give it as an integer, a float or a string.
std::optional<std::uint64_t> total_size_in(JsonValue metadata) {
    JsonValue total;
    if (metadata["total_size"].get(total) != simdjson::SUCCESS) return std::nullopt;
    if (const auto whole = as<std::uint64_t>(total)) return whole;
    if (const auto text = as<std::string_view>(total)) return parse_digits(*text);
    const auto number = as<double>(total);
    if (!number || *number < 0 || *number >= 0x1p64) return std::nullopt;
    return static_cast<std::uint64_t>(*number);
}

// Here and below, null means that it is not plain, or that something is wrong with it: the JSON parser says what.
Result<std::optional<SafetensorsIndex>> scan_entries(PlainIndex& plain, const std::string& path) {
    SafetensorsIndex index{.path = path};
    const auto names = std::make_shared<Arena>();
    FileNumbers files(index);
    Result<std::uint32_t> number;
    PlainIndex::Entry entry;
    for (std::uint64_t count = 0; TRY(plain.next(entry)); ++count) {
        if (entry.file) number = files.number_of(*entry.file);
        if (!number || count == limits::tensors) return std::nullopt;
        // Hashed where it lies, since reading a fresh copy has to wait for the writing.
        HashedName& name = index.tensors_by_file[*number].emplace_back(entry.tensor);
        name.text = names->keep(name.text);
    }
    index.names_memory = names;
    return index;
}

std::optional<SafetensorsIndex> joined(std::array<SafetensorsIndex, 2> halves) {
    SafetensorsIndex whole{.path = halves[0].path};
    FileNumbers files(whole);
    for (SafetensorsIndex& half : halves) {
        for (std::size_t file = 0; file < half.files.size(); ++file) {
            const Result<std::uint32_t> number = files.number_of(half.files[file]);
            if (!number) return std::nullopt;
            std::vector<HashedName>& names = whole.tensors_by_file[*number];
            std::vector<HashedName> more = std::move(half.tensors_by_file[file]);
            if (names.empty()) names.swap(more);
            names.insert(names.end(), more.begin(), more.end());
        }
    }
    if (whole.tensor_count() > limits::tensors) return std::nullopt;
    whole.names_memory = std::make_shared<decltype(halves)>(std::move(halves));
    return whole;
}

Result<std::optional<SafetensorsIndex>> scan_side_by_side(PlainIndex& front, PlainIndex& back,
                                                          const std::string& path) {
    auto later = start_async(true, [&] { return scan_entries(back, path); });
    std::optional<SafetensorsIndex> first = TRY(scan_entries(front, path));
    std::optional<SafetensorsIndex> second = TRY(later.get());
    if (!first || !second || !front.has_met_second_half()) return std::nullopt;
    return joined({std::move(*first), std::move(*second)});
}

Result<std::optional<SafetensorsIndex>> scan_index(File& file, bool is_thread_safe) {
    TRY(check_size(file, limits::index_bytes));
    std::optional<PlainIndex> front = TRY(PlainIndex::open(file));
    if (!front) return std::nullopt;
    std::optional<PlainIndex> back = is_thread_safe ? TRY(front->split_off_second_half()) : std::nullopt;
    std::optional<SafetensorsIndex> index =
        TRY(back ? scan_side_by_side(*front, *back, file.path()) : scan_entries(*front, file.path()));
    if (!index) return std::nullopt;

    TextFile around(file.path(), (back ? back : front)->all_but_the_map().value_or(""));
    JsonParser parser(Code::malformed_index);
    const auto root = parser.parse_file(around, limits::index_bytes);
    if (!root || (*root)["weight_map"].error() != simdjson::SUCCESS) return std::nullopt;
    for (const auto [key, value] : *root) {
        if (key == "metadata") index->total_size = total_size_in(value);
    }
    return index;
}

Result<SafetensorsIndex> parse_index(File& file) {
    JsonParser parser(Code::malformed_index);
    const JsonObject root = TRY(parser.parse_file(file, limits::index_bytes));

    SafetensorsIndex index{.path = file.path()};
    for (const auto [key, value] : root) {
        if (key == "metadata") index.total_size = total_size_in(value);
        if (key != "weight_map") continue;
        if (!index.files.empty()) return refuse(Code::malformed_index, index.path, "it has two weight_map keys");
        TRY(read_weight_map(value, index));
    }
    index.names_memory = parser.take_document();
    return index;
}

}  // namespace

Result<SafetensorsIndex> read_safetensors_index(File& file, bool is_thread_safe) {
    std::optional<SafetensorsIndex> scanned = TRY(scan_index(file, is_thread_safe));
    SafetensorsIndex index = scanned ? std::move(*scanned) : TRY(parse_index(file));
    TRY(drop_repeats(index));  // Now that the parser has given back its memory.
    return index;
}

}  // namespace loadproof
