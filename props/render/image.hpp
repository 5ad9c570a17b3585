#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "case/case.hpp"

namespace loadproof::cases {

// One thing in a folder. A file is its head, then zeros up to its size, apart from its patterned stretches.
struct Node {
    enum class Kind : std::uint8_t { file, unreadable_file, folder, link, fifo };

    struct Stretch {
        std::uint64_t offset;
        std::uint64_t bytes;
        std::uint64_t pattern_key;
        std::uint64_t pattern_offset = 0;
    };

    Kind kind = Kind::file;
    std::string head;
    std::uint64_t size = 0;
    std::vector<Stretch> stretches;
    std::string target;  // Of a link: a path from the image's root.

    [[nodiscard]] static Node with_text(std::string text);
    [[nodiscard]] static Node link_to(std::string target) { return {.kind = Kind::link, .target = std::move(target)}; }
    [[nodiscard]] static Node lfs_pointer_to(const Node& file);
    [[nodiscard]] static Node sign_in_page();

    void cut_to(std::uint64_t new_size);
    void read(std::uint64_t offset, std::span<char> into) const;
};

// A case's files, ready to be served from memory or written out.
struct Image {
    struct ModelFile {
        std::string path;
        std::uint64_t bytes;

        auto operator<=>(const ModelFile&) const = default;
    };

    std::map<std::string, Node, std::less<>> nodes;
    std::string named_file;  // What MODEL is, or empty for the root. Only a manifest names another folder.
    std::string folder;      // If it has a name, the root is written as a subfolder of that name.

    // What was written as part of the model. These mean nothing for a damaged case.
    std::vector<ModelFile> model_files;
    std::uint64_t tensor_bytes = 0;
    std::uint64_t indexed_bytes = 0;  // Of those, the index's: a pipeline has other components too.
    std::uint64_t tensor_count = 0;

    // Adds the folders on the way, too.
    void add(const std::string& path, Node node);

    // Where a path leads once every link on its way is followed. Nothing need be there. Null for links in a circle.
    [[nodiscard]] std::optional<std::string> resolved(std::string path) const;

    // What is there. Null where it leads nowhere, and for the root.
    [[nodiscard]] const Node* node_behind(const std::string& path) const;

    // The sorted names in the folder that a path leads to.
    [[nodiscard]] std::vector<std::string> names_in(const std::string& folder) const;

    // What MODEL is, as seen from where the image is written.
    [[nodiscard]] std::string path_of_model() const;

    // Makes MODEL a new link to the file that it was.
    void name_by_link(const std::string& path);
};

[[nodiscard]] Image render(const Case& example);

// The same, but it keeps the last one. A case's files are looked at as it is drawn, as it is judged and as it is
// counted.
[[nodiscard]] std::shared_ptr<const Image> image_of(const Case& example);

// The same for each kind of case.
[[nodiscard]] Image render(const SafetensorsModel& model, const Case& example);
[[nodiscard]] Image render(const GgufModel& model, const Case& example);
[[nodiscard]] Image render(const TableModel& model, const Case& example);
[[nodiscard]] Image render(const PhysicalMachine& machine, const Case& example = {});
[[nodiscard]] Image render(const Manifest& manifest, const Case& example = {});
[[nodiscard]] Node render(const ListedFile& file);

}  // namespace loadproof::cases
