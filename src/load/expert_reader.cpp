#include "load/expert_reader.hpp"

namespace loadproof {

Result<void> StoredExpertReader::read(const Piece& piece, const PieceAddress& address, std::span<char> into) {
    if (!piece.stored) return {};
    const std::string& path = files_[piece.stored->file].path;
    if (!open_file_ || open_file_->path() != path) open_file_ = TRY(source_->open(path));
    return open_file_->read(piece.stored->offset + (address.expert * piece.expert_bytes.count()), into);
}

}  // namespace loadproof
