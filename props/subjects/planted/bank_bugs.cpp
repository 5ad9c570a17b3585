#include <algorithm>

#include "subjects/planted/planted.hpp"

namespace loadproof::subjects {
namespace {

template <class Edit>
Parts editing_banks(Edit edit) {
    return editing_estimates([edit](Estimate& estimate, Source& /*source*/, const EstimateRequest& /*request*/) {
        if (estimate.banks) edit(*estimate.banks);
    });
}

// Brings the sums into line with the strides, as they would be in an estimator that is wrong throughout.
void add_up(Banks& banks) {
    banks.total_bytes = 0_B;
    for (Component& component : banks.components) component.widest_stride = 0_B;
    for (BankLayer& layer : banks.layers) {
        layer.bytes = 0_B;
        for (std::size_t i = 0; i < layer.banks.size(); ++i) {
            Bank& bank = layer.banks[i];
            bank.bytes = unchecked(bank.stride.count() * banks.experts);
            layer.bytes = unchecked(layer.bytes.count() + bank.bytes.count());
            banks.components[i].widest_stride = std::max(banks.components[i].widest_stride, bank.stride);
        }
        banks.total_bytes = unchecked(banks.total_bytes.count() + layer.bytes.count());
    }
}

template <class Stride>
Parts with_strides(Stride stride_of) {
    return editing_banks([stride_of](Banks& banks) {
        for (BankLayer& layer : banks.layers) {
            for (Bank& bank : layer.banks) bank.stride = unchecked(stride_of(bank));
        }
        add_up(banks);
    });
}

// Every layer is taken to be like the one at that end.
Parts sizing_all_by(bool the_first) {
    return editing_banks([the_first](Banks& banks) {
        const BankLayer model = the_first ? banks.layers.front() : banks.layers.back();
        for (BankLayer& layer : banks.layers) {
            for (std::size_t i = 0; i < layer.banks.size(); ++i)
                layer.banks[i].stride = unchecked((model.banks[i].payload.count() + 63) / 64 * 64);
        }
        add_up(banks);
    });
}

std::uint64_t stride_of_two_ups(const Bank& bank) {
    return std::max(bank.stride.count(), bank.pieces.size() * bank.pieces.back().expert_bytes.count());
}

void count_mtp_layers(Estimate& estimate, Source& source, const EstimateRequest& request) {
    const Result<Checkpoint> checkpoint = read_checkpoint(source, {.file = request.file}, request.depth);
    if (!checkpoint || !estimate.banks ||
        checkpoint->metadata.find(estimate.architecture + ".nextn_predict_layers") == nullptr)
        return;
    estimate.banks->layers.push_back(estimate.banks->layers.back());
    add_up(*estimate.banks);
}

// Gives banks of no bytes for a table or GGUF that the reference refuses with `code`.
Parts zero_banks_on(Code code) {
    return {.estimate = [code](Source& source, const EstimateRequest& request) -> Result<Estimate> {
        Result<Estimate> estimate = reference_estimate(source, request);
        if (estimate || estimate.error().code != code || request.file.empty()) return estimate;
        return Estimate{.format = Format::table, .banks_status = BanksStatus::sized, .banks = Banks{}};
    }};
}

}  // namespace

std::vector<PlantedBug> planted_bank_bugs() {
    return {
        {"raw_bank_bytes", "sums the experts' tensors and calls that the banks",
         editing_banks([](Banks& banks) { banks.total_bytes = banks.payload_bytes; })},
        {"slots_of_128", "rounds strides up to 128",
         with_strides([](const Bank& bank) { return (bank.stride.count() + 127) / 128 * 128; })},
        {"slots_unaligned", "does not round strides up", with_strides([](const Bank& bank) {
             return bank.payload.count() + (bank.stride.minus_or_zero(bank.payload).count() / 64 * 64);
         })},
        {"gate_sized_as_up", "takes gate to have up's type", with_strides(stride_of_two_ups)},
        {"first_layer_for_all", "sizes every layer by the first", sizing_all_by(true)},
        {"last_layer_for_all", "sizes every layer by the last", sizing_all_by(false)},
        {"always_compact", "gives each layer its own stride in the uniform layout",
         asking([](EstimateRequest& request) { request.layout = Layout::compact; })},
        {"always_uniform", "gives all layers one stride in the compact layout",
         asking([](EstimateRequest& request) { request.layout = Layout::uniform; })},
        {"experts_in_8_bits", "keeps the expert count in a byte", editing_banks([](Banks& banks) {
             banks.experts = static_cast<std::uint8_t>(banks.experts);
             add_up(banks);
         })},
        {"counts_mtp_layers", "gives MTP blocks banks too", editing_estimates(count_mtp_layers)},
        {"counts_dense_layers", "gives dense blocks banks too", editing_banks([](Banks& banks) {
             banks.layers.resize(banks.layers.back().block + 1, BankLayer(banks.layers.back()));
             add_up(banks);
         })},
        {"renumbers_layers", "numbers the MoE layers from zero", editing_banks([](Banks& banks) {
             for (std::size_t i = 0; i < banks.layers.size(); ++i) banks.layers[i].block = i;
         })},
        {"compact_rounds_down", "rounds compact strides down", editing_banks([](Banks& banks) {
             if (banks.layout == Layout::compact) banks.total_bytes = unchecked(banks.payload_bytes.count() / 64 * 64);
         })},
        {"layers_of_first_part", "finds experts only in a split GGUF's first part", editing_banks([](Banks& banks) {
             const auto stored_later = [](const BankLayer& layer) {
                 const auto& stored = layer.banks.front().pieces.front().stored;
                 return !stored.empty() && stored.front().file > 0;
             };
             std::erase_if(banks.layers, stored_later);
             add_up(banks);
         })},
        {"banks_without_scales", "leaves out the scale banks of a quantised format", editing_banks([](Banks& banks) {
             for (BankLayer& layer : banks.layers)
                 layer.banks[1].stride = layer.banks.size() > 2 ? 0_B : layer.banks[1].stride;
             add_up(banks);
         })},
        {"banks_as_stored", "takes the files' bytes for the engine's", editing_banks([](Banks& banks) {
             if (banks.format != "gguf" && banks.stored_bytes > 0_B) banks.total_bytes = banks.stored_bytes;
         })},
        {"format_from_dtype", "takes every safetensors model's experts for bf16", asking([](EstimateRequest& request) {
             if (request.file.empty() && !request.is_table) request.bank_format = BankFormat::bf16;
         })},
        {"unknown_type_is_free", "sizes a type that it does not know as zero", zero_banks_on(Code::unknown_type)},
        {"bank_overflow_is_zero", "lets the banks' size wrap", zero_banks_on(Code::overflow)},
    };
}

}  // namespace loadproof::subjects
