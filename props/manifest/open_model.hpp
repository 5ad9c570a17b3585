// A manifest's model, taken apart to be changed. Putting it together again mends whatever follows from its files: the
// index, the numbers in their names, and the keys of a split GGUF.
#pragma once

#include <functional>
#include <set>

#include "case/paths.hpp"
#include "oracle/reading.hpp"

namespace loadproof::cases {

struct OpenFile {
    std::string name;                   // From the model's folder.
    std::optional<ListedFile> content;  // Null where it is missing.
    std::string blob;                   // Where the content lies, if the name is a link.
    std::set<std::string> indexed;      // The tensors that the index maps to it.

    [[nodiscard]] bool lists_tensors() const {
        return content && (content->kind == ListedFile::Kind::safetensors || content->kind == ListedFile::Kind::gguf);
    }
};

class OpenModel {
public:
    enum class Headers : std::uint8_t { as_they_are, listed };

    // Whether the oracle can tell its files, and the index that names them is sound.
    [[nodiscard]] static bool can_be_opened(const Reading& reading);

    explicit OpenModel(const Manifest& manifest, Headers headers = Headers::listed);

    // `edit` may change a tensor, and gives false to drop it. A file that is left with none goes too.
    void edit_tensors(const std::function<bool(ListedTensor&)>& edit);

    void drop_files(std::size_t first, std::size_t end);

    // Their tensors move to the file before them, or else the one after. All the files must list their tensors.
    void merge_files(std::size_t first, std::size_t end);

    // Deals the tensors into so many numbered files, in order.
    void deal_into(std::size_t count);

    [[nodiscard]] std::string path_of(std::string_view name) const;

    // The first part's keys, or null.
    [[nodiscard]] std::vector<ListedKey>* keys();

    // The text of its config.json, or null.
    [[nodiscard]] std::string* config();

    [[nodiscard]] Manifest closed() &&;

    std::vector<OpenFile> files;
    std::string index;  // Its path. Empty for none.
    Manifest rest;      // All that is no part of the model.

private:
    void number_the_files();
    void mend_the_parts();
    [[nodiscard]] std::string index_text() const;
    void put_back(const std::string& path, ListedFile content, const std::string& blob);

    std::shared_ptr<const Reading> reading_;
    std::optional<SetMember> numbering_;
};

}  // namespace loadproof::cases
