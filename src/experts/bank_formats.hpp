#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "core/bytes.hpp"

// The fixed formats in which an engine holds the experts of a safetensors model.
namespace loadproof {

enum class BankFormat : std::uint8_t { bf16, fp8_block, q4_0, nvfp4, mxfp4, ds_fp4 };
inline constexpr auto bank_format_names =
    std::to_array<std::string_view>({"bf16", "fp8_block", "q4_0", "nvfp4", "mxfp4", "ds_fp4"});

// What a projection is made of. Each part that a format has is a bank of its own.
enum class Part : std::uint8_t { weight, scale, global_scale, bias };

struct Matrix {
    std::uint64_t rows = 0;
    std::uint64_t columns = 0;
};

struct PartRule {
    Part part;
    std::string_view gate_up_name;
    std::string_view down_name;
    Matrix block;  // How many of the projection's elements share `block_bytes`; no columns is a whole row.
    std::uint64_t block_bytes;

    // How many blocks a projection has each way. One that is only partly used counts whole.
    [[nodiscard]] Matrix grid(Matrix projection) const;
    // For one expert.
    [[nodiscard]] Tally bytes(Matrix projection) const;
};

[[nodiscard]] std::vector<PartRule> parts_of(BankFormat format);
[[nodiscard]] inline std::string_view name_of(BankFormat format) {
    return bank_format_names.at(std::to_underlying(format));
}

}  // namespace loadproof
