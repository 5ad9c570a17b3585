#include "checkpoint/gguf_selection.hpp"

#include "checkpoint/file_names.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "formats/gguf_header.hpp"

namespace loadproof {
namespace {

std::optional<NumberedName> part_name(std::string_view name) {
    const auto numbered = numbered_name(name);
    return numbered && numbered->digits == 5 && numbered->number > 0 ? numbered : std::nullopt;
}

// Models have "imatrix" in their names too, so the header decides. A file that is broken may be the model.
Result<bool> is_companion(Source& source, const std::string& name) {
    if (name.contains("mmproj")) return true;
    const auto file = source.open(name);
    const Result<GgufHeader> header = file ? read_gguf_header(**file) : Refused(file.error());
    if (!header && is_transient(header.error().code)) return Refused(header.error());
    if (!header) return false;
    const auto type = header->metadata.text("general.type").value_or(std::nullopt);
    return type == "imatrix" || type == "adapter" || type == "mmproj";
}

}  // namespace

Result<Selection> select_gguf_parts(const std::string& part) {
    const auto numbered = part_name(part);
    if (!numbered) return Selection{.format = Format::gguf, .paths = {part}};
    if (numbered->last > limits::shards) {
        return refuse(Code::over_limit, part, "its name claims more than {} parts", grouped(limits::shards));
    }
    Selection selection{.format = Format::gguf};
    for (std::uint64_t number = 1; number <= numbered->last; ++number) {
        selection.paths.push_back(numbered->with_number(number));
    }
    return selection;
}

Result<Selection> select_only_gguf(Source& source, std::span<const std::string> gguf_names) {
    std::vector<std::string> models;
    for (const std::string& name : gguf_names) {
        const auto numbered = part_name(name);
        std::string first_part = numbered ? numbered->with_number(1) : name;
        const bool is_new = models.empty() || models.back() != first_part;
        // Past two it is ambiguous anyway, and each header may be a long download.
        if (is_new && (models.size() >= 2 ? !first_part.contains("mmproj") : !TRY(is_companion(source, first_part))))
            models.push_back(std::move(first_part));
    }

    if (models.size() == 1) return select_gguf_parts(models.front());
    if (models.empty()) {
        return refuse(Code::no_weights, source.name(),
                      "it holds only what goes with a model ({}), and the model may be in a subfolder",
                      listed(gguf_names));
    }
    return refuse(Code::ambiguous, source.name(), "it holds {} models: {}", models.size(), listed(models, 30));
}

}  // namespace loadproof
