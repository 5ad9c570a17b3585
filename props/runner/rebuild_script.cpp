#include "render/write_image.hpp"
#include "runner/stored_case.hpp"

namespace loadproof::runner {
namespace {

// A word that printf turns back into these bytes. It is plain ASCII, so that no name can act on a shell or an editor.
std::string printf_format(std::string_view bytes) {
    std::string word = "'";
    for (const char c : bytes) {
        const bool is_plain =
            c >= ' ' && c <= '~' && !std::string_view("'\\%").contains(c) && (c != '-' || word.size() > 1);
        word += is_plain ? std::string(1, c) : fmt::format("\\{:03o}", static_cast<std::uint8_t>(c));
    }
    return word + "'";
}

std::string lines_for(const std::string& path, const cases::Node& node, const std::string& link_text) {
    using enum cases::Node::Kind;
    const std::string name = fmt::format("name {}; ", printf_format(path));
    if (node.kind == folder) return name + "mkdir \"$f\"\n";
    if (node.kind == fifo) return name + "mkfifo \"$f\"\n";
    if (node.kind == link) return name + fmt::format("link {}\n", printf_format(link_text));

    std::string lines = name + fmt::format("printf {} >\"$f\"", printf_format(node.head));
    if (node.size > node.head.size()) lines += fmt::format("; grow {}", node.size);
    return lines + (node.kind == unreadable_file ? "; chmod 0 \"$f\"\n" : "\n");
}

}  // namespace

void write_rebuild_script(const std::filesystem::path& folder, std::string_view subfolder,
                          std::span<const std::pair<std::string, cases::Image>> images) {
    std::string script = fmt::format(
        "#!/bin/sh\n"
        "# Rebuilds the sparse files in a new folder: sh rebuild.sh [FOLDER], by default {0} beside this script.\n"
        "set -eu\n"
        "folder=${{1:-$(dirname \"$0\")/{0}}}\n"
        "mkdir -- \"$folder\"\n"
        "cd -P -- \"$folder\"\n"
        "name() {{ f=$(printf \"./$1.\"); f=${{f%.}}; }}\n"
        "link() {{ to=$(printf \"./$1.\"); to=${{to#./}}; ln -s -- \"${{to%.}}\" \"$f\"; }}\n"
        "grow() {{ dd if=/dev/null of=\"$f\" bs=1 seek=\"$1\" 2>/dev/null; }}\n\n",
        subfolder);
    for (const auto& [prefix, image] : images) {
        if (!prefix.empty()) script += lines_for(prefix, {.kind = cases::Node::Kind::folder}, "");
        const std::string root = image.folder.empty() ? prefix : prefix + image.folder + '/';
        if (root != prefix) script += lines_for(root, {.kind = cases::Node::Kind::folder}, "");
        for (const auto& [path, node] : image.nodes)
            script += lines_for(root + path, node, cases::relative_target(path, node));
    }
    write_new_file(folder / "rebuild.sh", script, 0777);
    write_new_file(folder / ".gitignore", fmt::format("/{}/\n", subfolder));
}

}  // namespace loadproof::runner
