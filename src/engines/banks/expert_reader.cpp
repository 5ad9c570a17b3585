#include "engines/banks/expert_reader.hpp"

#include "io/subfolder.hpp"

namespace loadproof {

Result<void> StoredExpertReader::read(const Piece& piece, const PieceAddress& address, std::span<char> into) {
    if (piece.stored.empty()) return {};
    const bool is_stacked = piece.stored.size() == 1;
    const auto& [file, offset] = piece.stored.at(is_stacked ? 0 : address.expert);
    if (!open_file_ || open_number_ != file)
        open_file_ = TRY(source_->open(path_in(model_->folder, model_->files.at(file).path)));
    open_number_ = file;
    return open_file_->read(offset + (is_stacked ? address.expert * piece.expert_bytes.count() : 0), into);
}

}  // namespace loadproof
