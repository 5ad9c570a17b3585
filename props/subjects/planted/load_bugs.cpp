#include "subjects/planted/planted.hpp"

namespace loadproof::subjects {
namespace {

using Copy = Result<void> (*)(ExpertReader&, const Piece&, const PieceAddress&, std::span<char>);

// The reference loader, with `copy` in place of each copy.
Parts copying_by(Copy copy) {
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

Result<void> always_the_first(ExpertReader& reader, const Piece& piece, const PieceAddress& at, std::span<char> into) {
    return reader.read(piece, {.layer = at.layer, .component = at.component, .piece = at.piece}, into);
}

// The reference loader, on a placement that `edit` has changed.
Parts loading_with(void (*edit)(Placement&)) {
    return {.load = [edit](const Estimate& estimate, Placement placement, ExpertReader& reader, Allocator& allocator,
                           const PhaseObserver& phase_done) {
        edit(placement);
        return load_model(estimate, placement, reader, allocator, phase_done);
    }};
}

void pin_every_layer(Placement& placement) {
    std::ranges::move(std::exchange(placement.pageable_layers, {}), std::back_inserter(placement.pinned_layers));
    std::ranges::sort(placement.pinned_layers);
}

}  // namespace

std::vector<PlantedBug> planted_load_bugs() {
    return {
        {"loader_skips_a_copy", "never copies one expert", copying_by(skip_one)},
        {"loader_wrong_offset", "copies up one byte off its place", copying_by(one_byte_early)},
        {"loader_repeats_an_expert", "fills every slot with the first expert", copying_by(always_the_first)},
        {"loader_pins_everything", "pins the pageable layers too", loading_with(pin_every_layer)},
        {"loader_doubles_staging", "takes two staging buffers for each that was planned",
         loading_with([](Placement& placement) { placement.staging_slots *= 2; })},
    };
}

}  // namespace loadproof::subjects
