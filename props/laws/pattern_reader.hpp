#pragma once

#include "cases/pattern.hpp"
#include "load/expert_reader.hpp"

namespace loadproof::laws {

// Reads a case's experts. A table has no file, so its experts get the pattern that a file's would hold.
class PatternReader final : public ExpertReader {
public:
    PatternReader(Source& source, const Estimate& estimate) : stored_(source, estimate.files) {}

    [[nodiscard]] Result<void> read(const Piece& piece, const PieceAddress& address, std::span<char> into) override {
        if (piece.stored) return stored_.read(piece, address, into);
        const std::uint64_t key = cases::pattern_key(address.layer, address.component, address.piece);
        cases::write_pattern(key, address.expert * piece.expert_bytes.count(), into);
        return {};
    }

private:
    StoredExpertReader stored_;
};

}  // namespace loadproof::laws
