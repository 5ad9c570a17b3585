#include "rehearse/twin.hpp"

#include <algorithm>

#include "io/subfolder.hpp"
#include "render/write_image.hpp"
#include "subjects/children.hpp"

namespace loadproof::rehearse {
namespace {

std::uint32_t distinct_words_for(const Checkpoint& checkpoint) {
    if (!checkpoint.architecture) return Twin().distinct_words;
    const auto count = [&checkpoint](std::string_view key) {
        return checkpoint.metadata.count(fmt::format("{}.{}", *checkpoint.architecture, key)).value_or(0).value_or(0);
    };
    std::uint64_t words = std::max<std::uint64_t>(Twin().distinct_words, count("expert_used_count"));
    if (count("expert_count") > 0) words = std::min(words, count("expert_count"));
    return static_cast<std::uint32_t>(std::min<std::uint64_t>(words, UINT16_MAX));
}

// A capture leaves out the vocabulary of a safetensors model, and an engine does not start without it.
Result<void> add_vocabulary(Source& source, cases::Image& image, const std::string& folder) {
    constexpr std::uint64_t largest = std::uint64_t{128} << 20U;
    for (const char* name : {"tokenizer.json", "tokenizer_config.json", "tokenizer.model", "special_tokens_map.json",
                             "added_tokens.json", "vocab.json", "vocab.txt", "merges.txt", "tiktoken.model",
                             "generation_config.json", "preprocessor_config.json", "chat_template.jinja"}) {
        const Entry entry = source.stat(name).value_or(Entry());
        const auto path = image.resolved(path_in(folder, name));
        if (entry.kind != Entry::Kind::file || entry.size > largest || !path) continue;
        image.nodes[*path] = cases::Node::with_text(TRY(read_start(*TRY(source.open(name)), largest)));
    }
    return {};
}

std::string kind_of(const Checkpoint& checkpoint) {
    if (checkpoint.architecture == "clip") return "projector";
    return checkpoint.metadata.text("general.type").value_or(std::nullopt) == "adapter" ? "adapter" : "draft";
}

}  // namespace

Result<Twin> make_twin(Source& source, Choice choice, const std::filesystem::path& folder,
                       const capture::Progress& progress) {
    const Checkpoint checkpoint = TRY(read_checkpoint(source, choice, Depth::headers));
    const bool is_gguf = checkpoint.format == Format::gguf;
    if (is_gguf && !choice.variant.empty()) choice.file = checkpoint.shards.front().path;
    cases::Image image = cases::render(TRY(capture::manifest_of(source, choice.file, progress)));
    const std::string models_folder(choice.file.empty() ? image.named_file : folder_of(image.named_file));
    if (!is_gguf) TRY(add_vocabulary(source, image, models_folder));

    std::filesystem::create_directory(folder);
    cases::write_image(image, folder);

    // Engines take a GGUF by its first part, where a user may have named its folder or another part.
    const std::string named = is_gguf ? path_in(models_folder, checkpoint.shards.front().path) : image.named_file;
    return Twin{.path = named.empty() ? folder : folder / named,
                .is_one_gguf = is_gguf && checkpoint.shards.size() == 1,
                .kind = kind_of(checkpoint),
                .distinct_words = distinct_words_for(checkpoint)};
}

Result<Twin> make_twin(const NamedModel& model, const ModelQuery& query, const std::filesystem::path& folder,
                       const capture::Progress& progress) {
    Source& source = *model.location.source;
    Twin twin = TRY(make_twin(source, {model.location.file, query.request.variant}, folder / "twin", progress));

    for (const Companion& companion : TRY(companions_of(model, query))) {
        const std::size_t number = twin.companions.size();
        Subfolder beside(source, companion.folder);
        const Twin its = TRY(make_twin(companion.source ? *companion.source : beside, {.file = companion.file},
                                       folder / fmt::format("with{}", number + 1), progress));
        const std::vector<std::string>& stated_kinds = model.ollama.kinds_of_companions;
        twin.companions.push_back({its.path, number < stated_kinds.size() ? stated_kinds[number] : its.kind});
    }
    if (const auto& parameters = model.ollama.parameters)
        twin.ollamas_parameters = TRY(read_start(*TRY(source.open(parameters->file)), most_manifest_bytes));
    return twin;
}

std::vector<std::string> with_twins(std::vector<std::string> command, const Twin& twin) {
    command = subjects::with_path(std::move(command), twin.path);
    for (std::size_t number = 0; number < twin.companions.size(); ++number)
        command =
            subjects::with_path(std::move(command), twin.companions[number].path, placeholder_of_companion(number));
    return command;
}

}  // namespace loadproof::rehearse
