#include "experts/bank_sizing.hpp"
#include "subjects/planted/planted.hpp"

namespace loadproof::subjects {
namespace {

void misjudge_tensors(Estimate& estimate, Source& source, const EstimateRequest& request, const ElementType& wrong) {
    const Result<Checkpoint> checkpoint = read_checkpoint(source, {.file = request.file}, request.depth);
    if (!checkpoint || !estimate.tensor_bytes) return;
    std::uint64_t sum = 0;
    for (const auto& shard : checkpoint->shards) {
        for (const Tensor& tensor : shard.tensors) {
            const ElementType& type = tensor.type->name == wrong.name ? wrong : *tensor.type;
            sum += element_count(tensor.shape).value_or(0) / type.block_elements * type.block_bytes;
        }
    }
    estimate.tensor_bytes = unchecked(sum);
}

Result<Banks> misjudged_table(Source& source, const EstimateRequest& request, const ElementType& wrong) {
    LayerTable table = TRY(read_layer_table(*TRY(source.open(request.file))));
    for (LayerTable::Layer& layer : table.layers) {
        for (const ElementType** type : {&layer.gate, &layer.up, &layer.down}) {
            if (*type != nullptr && (*type)->name == wrong.name) *type = &wrong;
        }
    }
    return size_table_banks(table, request.layout);
}

// One row of the type table is wrong.
Parts believing(ElementType wrong) {
    return editing_estimates([wrong](Estimate& estimate, Source& source, const EstimateRequest& request) {
        if (!request.is_table) return misjudge_tensors(estimate, source, request, wrong);
        estimate.banks = misjudged_table(source, request, wrong).value_or(Banks{});
    });
}

}  // namespace

std::vector<PlantedBug> planted_type_bugs() {
    return {
        {"q8_1_of_40_bytes", "has Q8_1's block as it was before its scales were halved", believing({"q8_1", 32, 40})},
        {"iq2_s_of_80_bytes", "sizes IQ2_S by its nominal 2.5 bits", believing({"iq2_s", 256, 80})},
        {"mxfp4_without_exponent", "leaves out MXFP4's shared exponent", believing({"mxfp4", 32, 16})},
        {"f4_takes_a_byte", "gives each F4 element a byte", believing({"F4", 1, 1})},
        {"bool_takes_a_bit", "packs BOOL into bits", believing({"BOOL", 8, 1})},
        {"c64_is_a_float", "sizes C64 as one float", believing({"C64", 1, 4})},
    };
}

}  // namespace loadproof::subjects
