#include "capture/kept_start.hpp"

#include <algorithm>

#include "case_file/pack.hpp"
#include "checkpoint/file_names.hpp"
#include "core/text.hpp"
#include "io/subfolder.hpp"
#include "oracle/read_header.hpp"

namespace loadproof::capture {
namespace {

// Reads as far as it is asked. After a failure it gives no more, and keeps the reason.
class GrowingStart {
public:
    explicit GrowingStart(File& file) : file_(&file) {}

    [[nodiscard]] cases::FileStart as_a_start() {
        return {.size = file_->size().count(), .first = std::bind_front(&GrowingStart::first, this)};
    }

    std::string_view first(std::uint64_t length) {
        constexpr std::uint64_t step = 4096;
        const std::uint64_t end = std::min((length + step - 1) / step * step, file_->size().count());
        if (!failure_ || end <= bytes_.size()) return bytes_;
        if (end > cases::largest_pack) {
            failure_ = refuse(Code::over_limit, file_->path(), "a case can keep at most {} bytes",
                              grouped(cases::largest_pack));
            return bytes_;
        }
        const std::size_t known = bytes_.size();
        bytes_.resize(end);
        failure_ = file_->read(known, std::span(bytes_).subspan(known));
        return bytes_;
    }

    Result<std::string> cut_to(std::uint64_t length) {
        const std::string_view start = first(length).substr(0, length);
        TRY(failure_);
        return std::string(start);
    }

private:
    File* file_;
    std::string bytes_;
    Result<void> failure_;
};

// A sign-in page or an error in place of weights is kept only far enough to be known for one: it may hold a session.
std::uint64_t header_bytes_of(GrowingStart& file, std::string_view path) {
    constexpr std::size_t start_of_a_page = 64;
    const std::string_view start = file.first(start_of_a_page).substr(0, start_of_a_page);
    if (!start.empty() && cases::length_of_text(start) == start.size()) return start.size();
    if (start.starts_with("GGUF") || is_gguf_name(base_name_of(path)))
        return cases::read_gguf(file.as_a_start()).header_bytes;
    return cases::safetensors_header_bytes(file.as_a_start());
}

// Its start tells, so that weights under a describing file's name are not taken for one.
bool is_text(std::string_view start) {
    start = start.substr(0, 16);
    return start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF") ||
           cases::length_of_text(start) == start.size();
}

}  // namespace

bool is_describing_name(std::string_view path) {
    const std::string_view name = base_name_of(path);
    if (base_name_of(folder_of(path)) == "refs") return true;
    if (!name.ends_with(".json") || name.starts_with('.')) return false;
    constexpr std::string_view configs =
        "config.json params.json modules.json model_index.json adapter_config.json generation_config.json "
        "hf_quant_config.json quant_config.json quantize_config.json quantization_config.json router_config.json "
        "preprocessor_config.json processor_config.json scheduler_config.json sentence_bert_config.json "
        "config_sentence_transformers.json";
    return has_word(configs, name) || contains_any(name, ".safetensors.index. .bin.index. .h5.index. .msgpack.index.");
}

bool is_about_a_model(std::string_view path) {
    return is_describing_name(path) || is_weights_name(base_name_of(path)) ||
           contains_any(base_name_of(path), ".safetensors .gguf");
}

Share share_of(std::string_view folder, std::span<const std::string> names, std::span<const std::string> top) {
    const auto has_at_the_top = [top](const char* name) { return std::ranges::count(top, name) > 0; };
    const bool has_weights = std::ranges::any_of(names, [](const std::string& name) {
        return is_weights_name(name) || contains_any(name, ".safetensors .gguf");
    });
    const bool has_safetensors =
        std::ranges::any_of(names, [](const std::string& name) { return name.contains(".safetensors"); });
    const bool is_a_component = (has_at_the_top("model_index.json") || has_at_the_top("modules.json")) &&
                                !folder.contains('/') && !folder.starts_with('.');
    const bool is_of_a_hub_cache = has_at_the_top("snapshots") && has_word("refs blobs snapshots", folder);

    // A GGUF describes itself, so no loader reads what lies beside one. Nor does it read another model's config.
    const bool is_the_models_own = folder.empty() || folder.starts_with("snapshots/");
    if ((has_safetensors && is_the_models_own) || is_a_component || is_of_a_hub_cache) return Share::descriptions;
    return has_weights || folder.empty() ? Share::names : Share::nothing;
}

// The headers of other GGUFs are left out: a repository of quantisations has dozens, each with its vocabulary.
Kept kept_by_name(std::string_view path, Share of_its_folder) {
    if (of_its_folder == Share::descriptions && is_describing_name(path)) return Kept::text;
    return is_safetensors_name(base_name_of(path)) ? Kept::header : Kept::pointer;
}

Result<std::string> kept_start_of(File& file, Kept kept) {
    GrowingStart start(file);
    const std::uint64_t size = file.size().count();
    if (cases::is_an_lfs_pointer(start.as_a_start())) return start.cut_to(size);
    if (kept == Kept::pointer) return start.cut_to(0);
    if (kept == Kept::text && is_text(start.first(1))) return start.cut_to(size);
    return start.cut_to(header_bytes_of(start, file.path()));
}

}  // namespace loadproof::capture
