#include <algorithm>
#include <map>

#include "case/model_facts.hpp"
#include "case/paths.hpp"
#include "case_file/validity.hpp"

namespace loadproof::cases {
namespace {

bool is_plain_path(std::string_view path) {
    if (path.size() > 2048 || path.contains('\0')) return false;
    return std::ranges::none_of(steps_of(path, '/'), [](std::string_view step) {
        return step.empty() || step == "." || step == ".." || step.size() > 255;
    });
}

Validity check_contents(const ListedFile& file) {
    using Kind = ListedFile::Kind;
    REQUIRE(file.text.empty() || file.kind == Kind::file, "only a plain file has a text");
    REQUIRE(file.target.empty() || file.kind == Kind::link, "only a link has a target");
    REQUIRE(file.keys.empty() || file.kind == Kind::gguf, "only a file of the kind gguf has keys");
    REQUIRE(file.tensors.empty() || file.kind == Kind::gguf || file.kind == Kind::safetensors,
            "only a file of the kind gguf or safetensors has tensors");
    REQUIRE(file.size.value_or(0) < count_limit, "a file is below 2^53 bytes");
    for (const ListedKey& key : file.keys) {
        const bool has_text = key.type == KeyType::string || key.type == KeyType::encoded;
        REQUIRE(key.type != KeyType::array, "a list has the type of its values");
        REQUIRE(has_text ? !key.values : key.text.empty(), "a key has a text or numbers, as its type says");
    }
    for (const ListedTensor& tensor : file.tensors) {
        const bool is_known = file.kind == Kind::gguf ? find_type<ggml_types>(tensor.type) != nullptr
                                                      : find_type<dtypes>(tensor.type) != nullptr;
        REQUIRE(is_known, "a tensor's type is one of its format's, in upper case");
    }
    return {};
}

}  // namespace

Validity check_manifest(const Manifest& manifest) {
    REQUIRE(manifest.format == Format::safetensors || manifest.format == Format::gguf,
            "a manifest is of safetensors or of a GGUF");
    REQUIRE(is_plain_path(manifest.model), "a path must be plain and relative");
    std::map<std::string_view, ListedFile::Kind> kinds;
    std::uint64_t steps = 0;
    for (const ListedFile& file : manifest.files) {
        REQUIRE(!file.path.empty() && is_plain_path(file.path) && is_plain_path(file.target),
                "a path must be plain and relative");
        REQUIRE(kinds.emplace(file.path, file.kind).second, "no two files have one path");
        REQUIRE_VALID(check_contents(file));
        steps += steps_of(file.path, '/').size();
        REQUIRE(steps <= most_steps_in_a_manifest, "a manifest's paths have at most 200,000 steps between them");
    }
    for (const auto& [path, kind] : kinds) {
        for (std::size_t end = path.find('/'); end != std::string_view::npos; end = path.find('/', end + 1)) {
            const auto above = kinds.find(path.substr(0, end));
            REQUIRE(above == kinds.end() || above->second == ListedFile::Kind::folder,
                    "no path leads through a file or a link");
        }
    }
    return {};
}

}  // namespace loadproof::cases
