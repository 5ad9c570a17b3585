#include <map>
#include <set>

#include "checkpoint/numbered_names.hpp"
#include "checkpoint/selection.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "formats/gguf_header.hpp"

namespace loadproof {
namespace {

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

Result<Selection> select_gguf_parts(Source& source, const std::string& part) {
    const auto numbered = numbered_name(part);
    if (!numbered) return Selection{.format = Format::gguf, .paths = {part}};
    if (numbered->last > limits::shards) {
        return refuse(Code::over_limit, part, "its name claims more than {} parts", grouped(limits::shards));
    }
    // The other parts are usually spelt as this one is. A listing shows those that are not, and a part 0.
    std::map<std::uint64_t, std::string> parts{{numbered->number, part}};
    const std::string set_name = numbered->set_name();
    for (const std::string& name : source.can_list() ? TRY(source.list("")) : std::vector<std::string>()) {
        if (set_name_of(name) != set_name) continue;
        const std::uint64_t number = numbered_name(name).value_or(*numbered).number;
        if (!parts.contains(number) || name == numbered->with_number(number)) parts[number] = name;
    }
    for (std::uint64_t number = 1; number <= numbered->last; ++number)
        parts.try_emplace(number, numbered->with_number(number));

    Selection selection{.format = Format::gguf};
    for (auto& [number, name] : parts) selection.paths.push_back(std::move(name));
    return selection;
}

Result<Selection> select_only_gguf(Source& source, std::span<const std::string> gguf_names) {
    std::set<std::string> seen;
    std::vector<std::string> models;
    for (const std::string& name : gguf_names) {
        if (!seen.insert(set_name_of(name)).second) continue;
        // Past two it is ambiguous anyway, and each header may be a long download.
        const bool is_a_model = models.size() >= 2 ? !name.contains("mmproj") : !TRY(is_companion(source, name));
        if (is_a_model) models.push_back(name);
    }

    if (models.size() == 1) return select_gguf_parts(source, models.front());
    if (models.empty()) {
        return refuse(Code::no_weights, source.name(),
                      "it holds only what goes with a model ({}), and the model may be in a subfolder",
                      listed(gguf_names));
    }
    return refuse_and_advise(Code::ambiguous, source.name(),
                             fmt::format("it holds {} models: {}", models.size(), listed(models, 30)),
                             "Name the one that you mean, or compare them with --variant all.");
}

}  // namespace loadproof
