#pragma once

#include "engines/banks/expert_reader.hpp"
#include "render/pattern.hpp"

namespace loadproof::subjects {

// Reads a case's experts. A piece that no file holds gets the pattern that it would have there.
class PatternReader final : public ExpertReader {
public:
    PatternReader(Source& source, const Estimate& model) : stored_(source, model), model_(&model) {}

    [[nodiscard]] Result<void> read(const Piece& piece, const PieceAddress& address, std::span<char> into) override {
        if (!piece.stored.empty()) return stored_.read(piece, address, into);
        const std::uint64_t key =
            cases::pattern_key(model_->banks->layers.at(address.layer).block, address.component, address.piece);
        cases::write_pattern(key, address.expert * piece.expert_bytes.count(), into);
        return {};
    }

private:
    StoredExpertReader stored_;
    const Estimate* model_;
};

}  // namespace loadproof::subjects
