// The outlines of whole safetensors models: what each model_type has, as transformers names it. transformers holds
// them to account, by loading the models and listing the tensors that it misses or does not expect.
#pragma once

#include "case/outline.hpp"

namespace loadproof::cases {

// How a layer's routed experts are stored.
enum class ExpertStyle : std::uint8_t { none, numbered, short_names, stacked, transposed, linear };

struct ConfigType {
    enum Part : std::uint8_t {
        slides,
        lists_layers,
        lists_mlps,
        has_no_head,
        dense_first,
        may_be_dense,
        mtp_past_the_end,
        named_mtp,
        has_no_class,    // transformers has no class for it.
        wraps_its_text,  // The language model's config lies inside its own.
    };

    std::string_view name;
    std::string_view architecture;
    std::string_view layers;  // What comes before a layer's number in a tensor's name.
    std::uint32_t parts = 0;
    ExpertStyle experts{};
    std::vector<OutlineRow> rows;

    [[nodiscard]] bool has(Part part) const { return ((parts >> part) & 1U) != 0; }
    [[nodiscard]] bool may_have_mtp() const { return has(mtp_past_the_end) || has(named_mtp); }
};

// Llama's comes first, as the plainest.
[[nodiscard]] std::span<const ConfigType> all_config_types();

// Null where there is no such type.
[[nodiscard]] const ConfigType* config_type_named(std::string_view name);

}  // namespace loadproof::cases
