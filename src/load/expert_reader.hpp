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

class ExpertReader : public Interface {
public:
    // `into` is as long as the piece.
    [[nodiscard]] virtual Result<void> read(const Piece& piece, const PieceAddress& address, std::span<char> into) = 0;
};

// Reads experts from the checkpoint's files. A table's pieces have none, and are left as they are.
class StoredExpertReader final : public ExpertReader {
public:
    StoredExpertReader(Source& source, std::span<const ModelFile> files) : source_(&source), files_(files) {}

    [[nodiscard]] Result<void> read(const Piece& piece, const PieceAddress& address, std::span<char> into) override;

private:
    Source* source_;
    std::span<const ModelFile> files_;
    std::unique_ptr<File> open_file_;
};

}  // namespace loadproof
