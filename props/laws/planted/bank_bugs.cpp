#include <algorithm>

#include "laws/planted/planted.hpp"

namespace loadproof::laws {
namespace {

template <class Edit>
Subject editing_banks(Edit edit) {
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
Subject with_strides(Stride stride_of) {
    return editing_banks([stride_of](Banks& banks) {
        for (BankLayer& layer : banks.layers) {
            for (Bank& bank : layer.banks) bank.stride = unchecked(stride_of(bank, banks.layout));
        }
        add_up(banks);
    });
}

// Gives banks of no bytes for a table or GGUF that the reference refuses with `code`.
Subject zero_banks_on(Code code) {
    return {.estimate = [code](Source& source, const EstimateRequest& request) -> Result<Estimate> {
        Result<Estimate> estimate = estimate_model(source, request);
        if (estimate || estimate.error().code != code || request.file.empty()) return estimate;
        return Estimate{.format = Format::table, .banks_status = BanksStatus::sized, .banks = Banks{}};
    }};
}

using Copy = Result<void> (*)(ExpertReader&, const Piece&, const PieceAddress&, std::span<char>);

// The reference loader, with `copy` in place of each copy.
Subject copying_by(Copy copy) {
    class Reader final : public ExpertReader {
    public:
        Reader(ExpertReader& inner, Copy how) : inner_(&inner), copy_(how) {}
        Result<void> read(const Piece& piece, const PieceAddress& address, std::span<char> into) override {
            return copy_(*inner_, piece, address, into);
        }

    private:
        ExpertReader* inner_;
        Copy copy_;
    };
    return {.load = [copy](const Estimate& estimate, const Placement& placement, ExpertReader& inner,
                           Allocator& allocator, const PhaseObserver& phase_done) {
        Reader reader(inner, copy);
        return load_model(estimate, placement, reader, allocator, phase_done);
    }};
}

Result<void> skip_one(ExpertReader& reader, const Piece& piece, const PieceAddress& at, std::span<char> into) {
    if (at.layer == 0 && at.component == 1 && at.expert == 1) return {};
    return reader.read(piece, at, into);
}

Result<void> one_byte_early(ExpertReader& reader, const Piece& piece, const PieceAddress& at, std::span<char> into) {
    TRY(reader.read(piece, at, into));
    if (at.piece == 1) std::ranges::rotate(into, into.begin() + 1);
    return {};
}

}  // namespace

std::vector<PlantedBug> planted_bank_bugs() {
    return {
        {"raw_bank_bytes", "sums the experts' tensors and calls that the banks",
         editing_banks([](Banks& banks) { banks.total_bytes = banks.payload_bytes; })},
        {"slots_of_128", "rounds strides up to 128",
         with_strides([](const Bank& bank, Layout) { return (bank.stride.count() + 127) / 128 * 128; })},
        {"compact_rounds_down", "rounds compact strides down", editing_banks([](Banks& banks) {
             if (banks.layout == Layout::compact) banks.total_bytes = unchecked(banks.payload_bytes.count() / 64 * 64);
         })},
        {"layers_of_first_part", "finds experts only in a split GGUF's first part", editing_banks([](Banks& banks) {
             const auto stored_later = [](const BankLayer& layer) {
                 const auto& stored = layer.banks.front().pieces.front().stored;
                 return stored && stored->file > 0;
             };
             std::erase_if(banks.layers, stored_later);
             add_up(banks);
         })},
        {"unknown_type_is_free", "sizes a type that it does not know as zero", zero_banks_on(Code::unknown_type)},
        {"bank_overflow_is_zero", "lets the banks' size wrap", zero_banks_on(Code::overflow)},
        {"loader_skips_a_copy", "never copies one expert", copying_by(skip_one)},
        {"loader_wrong_offset", "copies up one byte off its place", copying_by(one_byte_early)},
    };
}

}  // namespace loadproof::laws
