#include "case/model_facts.hpp"
#include "oracle/truth.hpp"
#include "render/render_safetensors.hpp"

namespace loadproof::cases {
namespace {

Wide blocks_of(Wide length, Wide block) { return (length + block - 1) / block; }

// A projection of so many rows and columns, which the files hold as `tensors` tensors.
void add_banks(std::vector<FixedBank>& banks, StoredFormat format, const std::string& name, Wide rows, Wide columns,
               std::size_t tensors) {
    const auto copied = [&](const char* suffix, Wide bytes) {
        banks.push_back({name + suffix, bytes, std::vector(tensors, bytes / tensors)});
    };
    const auto converted = [&](const char* suffix, Wide bytes) { banks.push_back({name + suffix, bytes, {bytes}}); };
    switch (format) {
        case StoredFormat::bf16: return copied("", 2 * rows * columns);
        case StoredFormat::q4_0: return copied("", rows * 18 * blocks_of(columns, 32));
        case StoredFormat::fp8_block: {
            Wide scale_columns = blocks_of(columns, 128);
            while (2 * blocks_of(rows, 128) * scale_columns % 16 != 0) ++scale_columns;
            copied("", rows * columns);
            return converted("_scale", 2 * blocks_of(rows, 128) * scale_columns);
        }
        case StoredFormat::nvfp4:
            copied("_packed", rows * blocks_of(columns, 2));
            copied("_scale", rows * blocks_of(columns, 16));
            return converted("_global", 4 * rows);
        case StoredFormat::mxfp4:
            copied("_blocks", rows * blocks_of(columns, 2));
            copied("_scales", rows * blocks_of(columns, 32));
            return copied("_bias", 2 * rows);
        default:
            copied("_packed", rows * blocks_of(columns, 2));
            return copied("_scale", rows * blocks_of(columns, 32));
    }
}

}  // namespace

std::vector<FixedBank> fixed_banks(const Case& example) {
    const StoredExperts& experts = *example.stored_experts();
    const StoredFormat format = sized_format(example).value();
    const bool is_copied_apart =
        format == experts.format && !experts.first_layer_plain && !experts.ungated && !experts.stacked;
    std::vector<FixedBank> banks;
    add_banks(banks, format, "gate_up", Wide{experts.intermediate} * (experts.ungated ? 1 : 2), experts.hidden,
              is_copied_apart ? 2 : 1);
    add_banks(banks, format, "down", experts.hidden, experts.intermediate, 1);
    return banks;
}

Wide banked_tensor_bytes(const Case& example) {
    Wide bytes = 0;
    for (const std::size_t layer : bank_layers(example)) {
        for (const Tensor& tensor : expert_tensors(example, layer)) {
            const bool stays = tensor.name.ends_with("input_scale") ||
                               (tensor.name.ends_with("bias") && sized_format(example) != StoredFormat::mxfp4);
            bytes += stays ? 0 : bytes_of_one_copy(tensor);
        }
    }
    return bytes;
}

}  // namespace loadproof::cases
