#include "engines/banks/loader.hpp"

#include "engines/banks/footprint.hpp"

namespace loadproof {
namespace {

class Loader {
public:
    Loader(const Estimate& model, const Placement& placement, ExpertReader& reader, Allocator& allocator)
        : model_(&model),
          placement_(&placement),
          banks_(placement.has_host_banks && model.banks ? &*model.banks : &no_banks_),
          reader_(&reader),
          allocator_(&allocator) {}

    Result<void> run(LoadPhase phase) {
        switch (phase) {
            case LoadPhase::weights: return allocate_what_is_resident();
            case LoadPhase::pinned_banks: TRY(map_staging()); return fill_banks(Memory::pinned);
            case LoadPhase::registration: return pin_what_is_mapped();
            case LoadPhase::pageable_banks: return fill_banks(Memory::pageable);
        }
        std::unreachable();
    }

    Loaded take_loaded() { return std::move(loaded_); }

private:
    Result<void> allocate_what_is_resident() {
        TRY(allocate_for_compute(TRY(resident_bytes(*model_, *placement_))));
        if (placement_->ngram_table > 0_B) TRY(allocator_->map_host(placement_->ngram_table));
        if (const auto& cache = placement_->cache) {
            TRY(allocate_for_compute(cache->kv_bytes));
            TRY(allocate_for_compute(cache->state_bytes));
        }
        for (const Component& component : banks_->components) {
            const Bytes bytes = TRY(exact(component.widest_stride * placement_->slots, "", "the slot cache"));
            if (const auto block = TRY(allocate_for_compute(bytes))) loaded_.slot_caches.push_back(*block);
        }
        return {};
    }

    // With no device, what would go there goes to the host.
    Result<std::optional<DeviceBlock>> allocate_for_compute(Bytes bytes) {
        if (bytes == 0_B) return std::nullopt;
        if (placement_->has_device) return TRY(allocator_->allocate_device(bytes));
        TRY(allocator_->map_host(bytes));
        return std::nullopt;
    }

    Result<void> map_staging() {
        if (placement_->staging_slots == 0) return {};
        for (const Component& component : banks_->components) {
            const Bytes bytes = TRY(exact(component.widest_stride * placement_->staging_slots, "", "the staging"));
            loaded_.staging.push_back(TRY(allocator_->map_host(bytes)));
        }
        return {};
    }

    Result<void> fill_banks(Memory memory) {
        for (std::size_t layer = 0; layer < banks_->layers.size(); ++layer) {
            const bool pinned = placement_->pins(banks_->layers[layer]);
            if (pinned != (memory == Memory::pinned)) continue;
            for (std::size_t component = 0; component < banks_->components.size(); ++component) {
                const std::span<char> filled = TRY(fill_bank(layer, component));
                loaded_.banks.push_back(
                    {.layer = layer, .component = component, .is_pinned = pinned, .memory = filled});
            }
        }
        return {};
    }

    Result<std::span<char>> fill_bank(std::size_t layer, std::size_t component) {
        const Bank& bank = banks_->layers[layer].banks[component];
        if (bank.payload > bank.stride) return refuse(Code::mismatch, "", "an expert is larger than its slot");
        const Bytes bytes = TRY(exact(bank.stride * banks_->experts, "", "a bank"));
        const std::span<char> memory = TRY(allocator_->map_host(bytes));

        // Piece by piece, so that each file is read front to back.
        std::uint64_t start_in_slot = 0;
        for (std::size_t index = 0; index < bank.pieces.size(); ++index) {
            const Piece& piece = bank.pieces[index];
            for (std::uint64_t expert = 0; expert < banks_->experts; ++expert) {
                const std::span<char> slot = memory.subspan(expert * bank.stride.count(), bank.stride.count());
                TRY(reader_->read(piece, {.layer = layer, .component = component, .piece = index, .expert = expert},
                                  slot.subspan(start_in_slot, piece.expert_bytes.count())));
            }
            start_in_slot += piece.expert_bytes.count();
        }
        return memory;
    }

    Result<void> pin_what_is_mapped() {
        for (const std::span<char> rows : loaded_.staging) TRY(allocator_->pin(rows));
        for (const LoadedBank& bank : loaded_.banks) TRY(allocator_->pin(bank.memory));
        return {};
    }

    static inline const Banks no_banks_;

    const Estimate* model_;
    const Placement* placement_;
    const Banks* banks_;
    ExpertReader* reader_;
    Allocator* allocator_;
    Loaded loaded_;
};

}  // namespace

Result<Loaded> load_model(const Estimate& model, const Placement& placement, ExpertReader& reader, Allocator& allocator,
                          const PhaseObserver& phase_done) {
    using enum LoadPhase;
    Loader loader(model, placement, reader, allocator);
    for (const LoadPhase phase : {weights, pinned_banks, registration, pageable_banks}) {
        TRY(loader.run(phase));
        if (phase_done) TRY(phase_done(phase));
    }
    return loader.take_loaded();
}

}  // namespace loadproof
