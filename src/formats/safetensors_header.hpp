#pragma once

#include <memory>

#include "core/name_table.hpp"
#include "formats/tensor.hpp"
#include "io/source.hpp"

namespace loadproof {

class JsonParser;

// An 8-byte length and "{}".
inline constexpr Bytes smallest_safetensors_file = 10_B;

// As far as a file's first bytes tell; zero where it will be refused.
[[nodiscard]] std::uint64_t safetensors_header_end(std::string_view start);

// Reads one shard's header after another, in the same memory.
class SafetensorsReader {
public:
    SafetensorsReader();

    // The file's tensors, which tile its data exactly and end where it ends.
    [[nodiscard]] Result<TensorList> read(File& file);

    // Whether the file that was read last has this tensor.
    [[nodiscard]] bool holds(const HashedName& tensor) const { return names_.contains(tensor); }

private:
    [[nodiscard]] Result<std::optional<TensorList>> read_if_plain(File& file, std::uint64_t length);
    [[nodiscard]] Result<TensorList> read_as_json(File& file, std::uint64_t length);

    std::shared_ptr<JsonParser> parser_;
    std::string text_;
    NameTable names_;
    TensorListBuilder tensors_;
};

}  // namespace loadproof
