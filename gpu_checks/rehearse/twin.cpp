#include "rehearse/twin.hpp"

#include <algorithm>

#include "checkpoint/checkpoint.hpp"
#include "io/subfolder.hpp"
#include "render/write_image.hpp"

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

}  // namespace

Result<Twin> make_twin(const Location& model, const std::filesystem::path& folder, const capture::Progress& progress) {
    const Checkpoint checkpoint = TRY(read_checkpoint(*model.source, {.file = model.file}, Depth::headers));
    cases::Image image = cases::render(TRY(capture::manifest_of(*model.source, model.file, progress)));
    const bool is_gguf = checkpoint.format == Format::gguf;
    const std::string models_folder(model.file.empty() ? image.named_file : folder_of(image.named_file));
    if (!is_gguf) TRY(add_vocabulary(*model.source, image, models_folder));

    std::filesystem::create_directory(folder);
    cases::write_image(image, folder);

    // Engines take a GGUF by its first part, where a user may have named its folder or another part.
    const std::string named = is_gguf ? path_in(models_folder, checkpoint.shards.front().path) : image.named_file;
    return Twin{.path = named.empty() ? folder : folder / named,
                .is_one_gguf = is_gguf && checkpoint.shards.size() == 1,
                .distinct_words = distinct_words_for(checkpoint)};
}

}  // namespace loadproof::rehearse
