#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "formats/binary_reader.hpp"

namespace loadproof {

enum class GgufValueType : std::uint8_t { u8, i8, u16, i16, u32, i32, f32, boolean, string, array, u64, i64, f64 };

// A GGUF's keys, with the values that sizing could need: counts, lists of counts and short strings.
class GgufMetadata {
public:
    using Counts = std::vector<std::uint64_t>;
    using Content = std::variant<std::monostate, std::uint64_t, Counts, std::string>;  // Monostate: skipped.

    struct Value {
        GgufValueType type{};
        Content content;
        std::uint64_t start = 0;  // Where the file holds it.
        std::uint64_t end = 0;
    };

    GgufMetadata() = default;
    explicit GgufMetadata(std::string path) : path_(std::move(path)) {}

    // Reads `key_count` entries. A key that is repeated with the same value gets a warning.
    [[nodiscard]] static Result<GgufMetadata> read(File& file, BinaryReader& reader, std::uint64_t key_count,
                                                   std::vector<Warning>& warnings);

    // For keys that no file holds.
    void set(const std::string& key, Content content) {
        const GgufValueType type = std::holds_alternative<Counts>(content) ? GgufValueType::array : GgufValueType::u64;
        values_[key] = {.type = type, .content = std::move(content)};
    }

    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] const Value* find(std::string_view key) const;

    // Each gives null for an absent key, and refuses a value of another kind: that is not "absent".
    [[nodiscard]] Result<std::optional<std::uint64_t>> count(std::string_view key) const;
    [[nodiscard]] Result<std::optional<std::string>> text(std::string_view key) const;

    // For a key that holds either one count for all layers or a list with one for each.
    [[nodiscard]] Result<std::optional<std::uint64_t>> count_for_layer(std::string_view key, std::uint64_t layer) const;

private:
    template <class T>
    [[nodiscard]] Result<std::optional<T>> typed(std::string_view key, std::string_view kind) const;

    std::string path_;
    std::map<std::string, Value, std::less<>> values_;
};

}  // namespace loadproof
