#include "experts/bank_formats.hpp"

namespace loadproof {

Matrix PartRule::grid(Matrix projection) const {
    const auto blocks = [](std::uint64_t length, std::uint64_t step) {
        return step == 0 ? 1 : (length + step - 1) / step;
    };
    return {.rows = blocks(projection.rows, block.rows), .columns = blocks(projection.columns, block.columns)};
}

Tally PartRule::bytes(Matrix projection) const {
    auto [rows, columns] = grid(projection);
    // Scales that span rows get more columns, until an expert's are a multiple of 16 bytes.
    while (block.rows > 1 && rows * columns * block_bytes % 16 != 0) ++columns;
    return Tally(rows) * columns * block_bytes;
}

std::vector<PartRule> parts_of(BankFormat format) {
    using enum Part;
    // clang-format off
    switch (format) {
        case BankFormat::bf16:
            return {{weight,       "gate_up",        "down",        {1, 1},     2}};
        case BankFormat::fp8_block:
            return {{weight,       "gate_up",        "down",        {1, 1},     1},
                    {scale,        "gate_up_scale",  "down_scale",  {128, 128}, 2}};
        case BankFormat::q4_0:
            return {{weight,       "gate_up",        "down",        {1, 32},    18}};
        case BankFormat::nvfp4:
            return {{weight,       "gate_up_packed", "down_packed", {1, 2},     1},
                    {scale,        "gate_up_scale",  "down_scale",  {1, 16},    1},
                    {global_scale, "gate_up_global", "down_global", {1, 0},     4}};
        case BankFormat::mxfp4:
            return {{weight,       "gate_up_blocks", "down_blocks", {1, 2},     1},
                    {scale,        "gate_up_scales", "down_scales", {1, 32},    1},
                    {bias,         "gate_up_bias",   "down_bias",   {1, 0},     2}};
        case BankFormat::ds_fp4: break;
    }
    return         {{weight,       "gate_up_packed", "down_packed", {1, 2},     1},
                    {scale,        "gate_up_scale",  "down_scale",  {1, 32},    1}};
    // clang-format on
}

}  // namespace loadproof
