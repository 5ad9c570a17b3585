#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "estimate/estimate.hpp"
#include "io/source.hpp"

namespace loadproof {

// One piece of one expert.
struct PieceAddress {
    std::size_t layer = 0;  // In Banks::layers.
    std::size_t component = 0;
    std::size_t piece = 0;
    std::uint64_t expert = 0;
};

class ExpertReader : public Immovable {
public:
    // `into` is as long as the piece.
    [[nodiscard]] virtual Result<void> read(const Piece& piece, const PieceAddress& address, std::span<char> into) = 0;
};

// Reads experts from the checkpoint's files. A piece that no file holds is left as it is.
class StoredExpertReader final : public ExpertReader {
public:
    StoredExpertReader(Source& source, const Estimate& model) : source_(&source), model_(&model) {}

    [[nodiscard]] Result<void> read(const Piece& piece, const PieceAddress& address, std::span<char> into) override;

private:
    Source* source_;
    const Estimate* model_;
    std::size_t open_number_ = 0;
    std::unique_ptr<File> open_file_;
};

}  // namespace loadproof
