#include <algorithm>
#include <bit>
#include <set>

#include <fmt/core.h>

#include "case/model_facts.hpp"
#include "oracle/read_header.hpp"

namespace loadproof::cases {
namespace {

// It stops by throwing the flaw that it meets.
class GgufReader {
public:
    explicit GgufReader(const FileStart& file) : file_(&file) {}

    HeaderReading read() {
        try {
            read_header();
            reading_.header_bytes = position_;
            check_places();
        } catch (const Stopped& stop) {
            reading_.flaw = stop.flaw;
        }
        if (reading_.header_bytes == 0) reading_.header_bytes = unconfirmed_start_.value_or(position_);
        return std::move(reading_);
    }

private:
    using enum DamageKind;

    struct Stopped : std::exception {
        explicit Stopped(Flaw met) : flaw(std::move(met)) {}
        Flaw flaw;
    };

    // No value of a real header is longer than this, so a length past it is wrong and would lead into the weights.
    static constexpr std::uint64_t longest_value = std::uint64_t{64} << 20U;
    static constexpr std::uint64_t long_value = 4096;

    [[noreturn]] static void stop(DamageKind kind, std::string what) {
        throw Stopped({.kind = kind, .what = std::move(what), .has_one_refusal = false});
    }

    std::string take(std::uint64_t length) {
        if (length > longest_value) stop(part_cut_in_header, "gives a length that no header has");
        if (length > file_->size - position_) {
            position_ = file_->size;
            unconfirmed_start_.reset();
            stop(part_cut_in_header, "ends inside its header");
        }
        const std::string_view known = file_->first(position_ + length);
        if (position_ + length > known.size() + long_value) stop(part_cut_in_header, "has zeros for a header");
        std::string bytes(known.substr(std::min<std::size_t>(position_, known.size()), length));
        bytes.resize(length);
        if (length > long_value && !unconfirmed_start_) unconfirmed_start_ = position_;
        position_ += length;
        return bytes;
    }

    [[nodiscard]] std::uint64_t decoded(std::string_view bytes) const {
        std::uint64_t value = 0;
        for (std::size_t i = 0; i < bytes.size(); ++i)
            value = (value << 8U) | static_cast<std::uint8_t>(bytes[is_big_endian_ ? i : bytes.size() - 1 - i]);
        return value;
    }

    std::uint64_t number(std::uint64_t width) { return decoded(take(width)); }

    std::string text_of(const ListedKey& key, bool is_of_the_vocabulary = false) {
        const std::uint64_t length = number(8);
        if (!is_of_the_vocabulary) reading_.texts.push_back({key.name, position_, length});
        return take(length);
    }

    // A name that is short and is text shows that the length before it was right.
    std::string name() {
        std::string read = take(number(8));
        if (read.size() <= long_value && length_of_text(read) == read.size()) unconfirmed_start_.reset();
        return read;
    }

    KeyType type() {
        const std::uint64_t id = number(4);
        if (id > std::to_underlying(KeyType::f64)) stop(unknown_value_type, "has a key of an unknown type");
        return static_cast<KeyType>(id);
    }

    static std::uint64_t width_of(KeyType type) {
        return std::to_array<std::uint64_t>({1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8}).at(std::to_underlying(type));
    }

    void read_list(ListedKey& key, std::uint64_t start) {
        constexpr std::uint64_t longest_listed = 1024;
        key.type = type();
        const std::uint64_t count = number(8);
        if (key.type == KeyType::array) stop(nested_array, "nests its lists");
        if (count > longest_value) stop(part_cut_in_header, "gives a length that no header has");
        if (key.type != KeyType::string && count <= longest_listed) {
            key.values.emplace();
            while (key.values->size() < count) key.values->push_back(number(width_of(key.type)));
            return;
        }
        take(count * width_of(key.type));
        for (std::uint64_t i = 0; key.type == KeyType::string && i < count; ++i)
            text_of(key, key.name.starts_with("tokenizer."));
        key.type = KeyType::encoded;
        key.text = file_->first(position_).substr(std::min<std::size_t>(start, file_->first(position_).size()),
                                                  position_ - start);
    }

    void read_key() {
        ListedKey key{.name = name()};
        if (key.name.empty()) stop(key_with_two_values, "has a key with no name");
        const std::uint64_t start = position_;
        key.type = type();
        if (key.type == KeyType::array) {
            read_list(key, start);
        } else if (key.type == KeyType::string) {
            key.text = text_of(key);
        } else {
            key.value = number(width_of(key.type));
        }
        if (key.name == "general.alignment") alignment_ = key.type == KeyType::u32 ? key.value : 0;
        if (!key_names_.insert(key.name).second) reading_.is_unusual = true;
        if (key.type != KeyType::encoded || !is_big_endian_) listed_.keys.push_back(std::move(key));
    }

    void read_tensor() {
        ListedTensor tensor{.name = name()};
        if (tensor.name.size() > 63) stop(name_too_long, "has a tensor with too long a name");
        if (tensor.name.contains('\0')) reading_.is_unusual = true;
        const std::uint64_t rank = number(4);
        if (rank > 4) stop(five_dimensions, "has a tensor with too many dimensions");
        while (tensor.shape.size() < rank) tensor.shape.push_back(number(8));
        const std::uint64_t id = number(4);
        offsets_.push_back(number(8));
        if (!tensor_names_.insert(tensor.name).second) stop(name_repeated, "lists a tensor twice");
        const auto* known = std::ranges::find(ggml_types, id, &GgmlType::id);
        if (known != ggml_types.end()) tensor.type = known->name;
        listed_.tensors.push_back(std::move(tensor));
    }

    void read_header() {
        if (take(4) != "GGUF") stop(wrong_magic, "does not start as a GGUF does");
        const std::string version_bytes = take(4);
        is_big_endian_ = version_bytes.front() == '\0';
        const std::uint64_t version = decoded(version_bytes);
        if (version != 2 && version != 3) stop(version == 1 ? version_1 : version_4, "is of another version of GGUF");
        reading_.traits[trait_of(Feature::version_2)] = version == 2;
        reading_.traits[trait_of(Feature::big_endian)] = is_big_endian_;
        const std::uint64_t tensor_count = number(8);
        const std::uint64_t key_count = number(8);
        for (std::uint64_t i = 0; i < key_count; ++i) read_key();
        for (std::uint64_t i = 0; i < tensor_count; ++i) read_tensor();
    }

    static std::uint64_t bytes_of(const ListedTensor& tensor) {
        if (tensor.type.empty()) stop(experts_of_unknown_type, "has a tensor of an unknown type");
        const GgmlType& type = ggml_type_named(tensor.type);
        if ((tensor.shape.empty() ? 1 : tensor.shape.front()) % type.block_elements != 0)
            stop(partial_block, "has a tensor whose rows are no whole blocks");
        Wide elements = 1;
        for (const std::uint64_t dimension : tensor.shape) {
            elements *= dimension;
            if (elements > INT64_MAX) stop(dimensions_wrap, "has a tensor past 2^63 elements");
        }
        const Wide bytes = elements / type.block_elements * type.block_bytes;
        if (bytes >= count_limit) stop(dimensions_wrap, "has a tensor past 2^53 bytes");
        return static_cast<std::uint64_t>(bytes);
    }

    void check_places() {
        if (!std::has_single_bit(alignment_)) stop(alignment_not_a_power, "has an alignment that is no power of two");
        const auto aligned = [this](std::uint64_t bytes) { return (bytes + alignment_ - 1) / alignment_ * alignment_; };
        std::uint64_t end = 0;
        for (std::size_t i = 0; i < offsets_.size(); ++i) {
            const std::uint64_t bytes = bytes_of(listed_.tensors[i]);
            if (offsets_[i] != aligned(end)) stop(offset_off_the_rule, "has a tensor that is not where ggml puts it");
            end = offsets_[i] + bytes;
            if (aligned(position_) + end >= count_limit) stop(dimensions_wrap, "has tensors past 2^53 bytes");
            reading_.tensor_bytes.push_back(bytes);
            reading_.traits.set(trait_of_ggml_type(listed_.tensors[i].type));
        }
        const std::uint64_t whole = offsets_.empty() ? position_ : aligned(position_) + end;
        reading_.traits[trait_of(Feature::other_alignment)] = alignment_ != 32;
        reading_.traits[trait_of(Feature::no_last_padding)] = file_->size >= whole && file_->size < aligned(whole);
        listed_.cut = whole - std::min(whole, file_->size);
        reading_.listed = std::move(listed_);
        if (file_->size < whole)
            reading_.flaw = {.kind = part_one_byte_short,
                             .what = fmt::format("has {} of its {} bytes", file_->size, whole)};
    }

    const FileStart* file_;
    std::uint64_t position_ = 0;
    std::optional<std::uint64_t> unconfirmed_start_;  // Of a long value, whose length may be wrong.
    bool is_big_endian_ = false;
    std::uint64_t alignment_ = 32;
    std::set<std::string> key_names_;
    std::set<std::string> tensor_names_;
    std::vector<std::uint64_t> offsets_;
    ListedFile listed_{.kind = ListedFile::Kind::gguf};
    HeaderReading reading_;
};

}  // namespace

HeaderReading read_gguf(const FileStart& file) { return GgufReader(file).read(); }

}  // namespace loadproof::cases
