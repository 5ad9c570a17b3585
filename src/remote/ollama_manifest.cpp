#include "remote/ollama_manifest.hpp"

#include "core/text.hpp"
#include "formats/json.hpp"
#include "remote/url.hpp"

namespace loadproof {
namespace {

bool is_part_of_a_name(std::string_view part, std::string_view also_allowed = "") {
    return !part.empty() && !part.starts_with('.') && !part.starts_with('-') &&
           percent_encoded(part, also_allowed) == part;
}

// Takes what follows the last separator off the text. With none, that is all of it.
std::string take_last(std::string_view& text, char separator) {
    const std::size_t at = text.rfind(separator);
    const std::string last(at == std::string_view::npos ? text : text.substr(at + 1));
    text = text.substr(0, at == std::string_view::npos ? 0 : at);
    return last;
}

bool is_a_digest(std::string_view digest) {
    const bool has_its_prefix = digest.starts_with("sha256:") || digest.starts_with("sha256-");
    return has_its_prefix && digest.size() == 71 &&
           digest.find_first_not_of("0123456789abcdefABCDEF", 7) == std::string_view::npos;
}

}  // namespace

Result<OllamaName> OllamaName::parse(std::string_view typed) {
    OllamaName name{.typed = std::string(typed)};
    std::string_view rest = typed.substr(ollama_prefix.size());
    if (rest.substr(rest.rfind('/') + 1).contains(':')) name.tag = take_last(rest, ':');
    name.model = take_last(rest, '/');
    if (!rest.empty()) name.owner = take_last(rest, '/');
    if (const std::size_t end = rest.find("://"); end != std::string_view::npos) {
        name.scheme = rest.substr(0, end);
        rest.remove_prefix(end + 3);
    }
    if (!rest.empty()) name.host = rest;
    const bool has_plain_parts =
        is_part_of_a_name(name.owner) && is_part_of_a_name(name.model) && is_part_of_a_name(name.tag);
    if (has_plain_parts && is_part_of_a_name(name.host, ":") && has_word("http https", name.scheme)) return name;
    return refuse_and_advise(Code::missing_file, typed, "it is not the name of a model of Ollama's",
                             "Write it as ollama:[[host/]namespace/]name[:tag].");
}

Result<OllamaManifest> read_ollama_manifest(File& manifest) {
    JsonParser parser(Code::malformed_index);
    JsonArray layers;
    if (TRY(parser.parse_file(manifest, most_manifest_bytes))["layers"].get(layers) != simdjson::SUCCESS)
        return refuse(Code::no_weights, manifest.path(),
                      "its manifest lists no layers, as that of a cloud model does not");

    OllamaManifest found;
    std::size_t models = 0;
    for (const JsonValue layer : layers) {
        std::string_view type;
        std::string_view digest;
        std::uint64_t size = 0;
        if (layer["mediaType"].get(type) != simdjson::SUCCESS || layer["digest"].get(digest) != simdjson::SUCCESS ||
            layer["size"].get(size) != simdjson::SUCCESS || !is_a_digest(digest)) {
            return refuse(Code::malformed_index, manifest.path(),
                          "a layer of its manifest has no type, digest or size");
        }
        const std::string_view plain_type = type.substr(0, type.find(';'));
        const std::string_view kind = plain_type.substr(plain_type.rfind('.') + 1);
        const Blob blob{fmt::format("sha256-{}", digest.substr(7)), size, std::string(kind)};
        if (kind == "params") found.parameters = blob;
        if (has_word("template prompt system params messages license embed", kind)) continue;
        if (!has_word("model projector adapter draft", kind))
            return refuse(Code::unsupported, manifest.path(), "it has a layer of the type {}, which may be weights",
                          excerpt(type));
        models += kind == "model" ? 1U : 0U;
        found.weights.insert(kind == "model" ? found.weights.begin() : found.weights.end(), blob);
    }
    if (models == 1) return found;
    return refuse(models == 0 ? Code::no_weights : Code::unsupported, manifest.path(), "its manifest has {}",
                  counted(models, "model layer"));
}

}  // namespace loadproof
