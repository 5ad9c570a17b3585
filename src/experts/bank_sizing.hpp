#pragma once

#include <string>
#include <variant>

#include "experts/bank_formats.hpp"
#include "experts/banks.hpp"
#include "formats/layer_table.hpp"
#include "model/model.hpp"

namespace loadproof {

// A model with no routed experts.
struct Dense {};

// A healthy model whose experts no rule covers.
struct Unsized {
    std::string reason;
};

struct BankRule {
    Layout layout{};
    std::optional<BankFormat> format;  // In place of the one that is detected.
};

using BankSizing = std::variant<Dense, Unsized, Banks>;

[[nodiscard]] Result<BankSizing> size_gguf_banks(const Model& model, Layout layout);
[[nodiscard]] Result<BankSizing> size_safetensors_banks(const Checkpoint& checkpoint, Source& source,
                                                        const BankRule& rule);
[[nodiscard]] Result<Banks> size_table_banks(const LayerTable& table, Layout layout);

}  // namespace loadproof
