#include "capture/free_text.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include "core/text.hpp"
#include "io/subfolder.hpp"
#include "oracle/read_header.hpp"
#include "report/secrets.hpp"

namespace loadproof::capture {
namespace {

using Keys = std::vector<std::string_view>;  // From the outermost in. That of a list is empty.
using IsFree = std::function<bool(const Keys&, std::string_view value)>;

// An absolute path stays one.
void overwrite(std::string& text, std::uint64_t at, std::uint64_t length) {
    const std::size_t end = std::min<std::uint64_t>(at + length, text.size());
    for (std::size_t i = at; i < end; ++i) text[i] = i == at && text[i] == '/' ? '/' : 'x';
}

bool leads_elsewhere(std::string_view value) {
    return value.starts_with('/') || value.starts_with('~') || value.starts_with(R"(\\\\)") ||
           contains_any(value, R"(:\\ :/ /home/ /Users/)");
}

std::size_t end_of_string(std::string_view json, std::size_t start) {
    std::size_t end = start;
    while (end < json.size() && json[end] != '"') end += json[end] == '\\' ? 2U : 1U;
    return std::min(end, json.size());
}

// A parser gives no offsets and stops at damage, and damaged files are the ones that people post.
void blank_strings(std::string& json, std::size_t start, const IsFree& is_free) {
    Keys keys;
    for (std::size_t at = start; at < json.size(); ++at) {
        if (json[at] == '{' || json[at] == '[') keys.emplace_back();
        if ((json[at] == '}' || json[at] == ']') && !keys.empty()) keys.pop_back();
        if (json[at] != '"') continue;
        const std::size_t end = end_of_string(json, at + 1);
        const std::string_view text = std::string_view(json).substr(at + 1, end - at - 1);
        const std::size_t next = json.find_first_not_of(" \t\r\n", end + 1);
        if (next != std::string::npos && json[next] == ':' && !keys.empty()) {
            // A path may be a key too. Its offset keeps it unlike any other.
            if (leads_elsewhere(text) && keys.size() > 1 && keys.front() != "weight_map" && is_free(keys, text)) {
                overwrite(json, at + 1, text.size());
                const std::string offset = std::to_string(at).substr(0, text.size() - 1);
                json.replace(end - offset.size(), offset.size(), offset);
            }
            keys.back() = text;
        } else if (!keys.empty() && is_free(keys, text)) {
            overwrite(json, at + 1, text.size());
        }
        at = end;
    }
}

bool is_free_in_a_header(const Keys& keys, std::string_view /*value*/) {
    return keys.front() == "__metadata__" && keys.back() != "format";
}

bool is_free_in_an_index(const Keys& keys, std::string_view value) {
    return keys.front() == "weight_map" ? leads_elsewhere(value) : !parse_digits(value);
}

bool is_free_in_a_config(const Keys& keys, std::string_view value) {
    const auto innermost = std::ranges::find_if(keys.rbegin(), keys.rend(), [](auto key) { return !key.empty(); });
    const std::string key = innermost == keys.rend() ? "" : lower_case(*innermost);
    if (key == "chat_template") return false;
    if (leads_elsewhere(value)) return true;
    const bool is_a_special_token =
        value.find_first_of("<[") == 0 && value.find_first_of(" '=,.") == std::string_view::npos;
    if (is_a_special_token || std::ranges::count(keys, "quantization_config") > 0)
        return value.contains('/') && !is_a_special_token;

    // A loader follows these, inside the model's folder.
    const bool is_a_modules_path = key == "path" && keys.front().empty();
    if (is_a_modules_path || key == "transformers_weights" || std::ranges::count(keys, "auto_map") > 0) return false;
    const std::string_view last_word = std::string_view(key).substr(key.rfind('_') + 1);
    return value.contains('/') || is_a_secrets_name(key) || has_word("path dir file url uri email user", last_word);
}

// Many programs keep a config.json, and one may lie beside a model that has none, as a GGUF never does.
bool is_a_strangers(std::string_view name, std::string_view text, cases::Format format) {
    if (!has_word("config.json params.json", name) || text.starts_with("version https://git-lfs")) return false;
    return format == cases::Format::gguf ||
           !contains_any(text,
                         R"(model_type architectures _class_name transformers_ _name_or_path hidden_size )"
                         R"(num_hidden_layers "n_layer vocab_size _experts" quantization pooling_mode in_features)");
}

// An object stays one, and what is none does not become one.
void blank_whole(std::string& text) {
    if (text.find('{') < text.find_first_of("[\"") && trimmed(text).ends_with('}') && !text.contains('\0')) {
        text = std::string("{}").append(text.size() - 2, ' ');
        return;
    }
    const std::size_t first = text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") ? 2 : 0;
    std::replace_if(
        text.begin() + static_cast<std::ptrdiff_t>(first), text.end(),
        [](unsigned char c) { return std::isalnum(c) != 0 || c > 0x7F; }, 'x');
}

void blank_in_a_gguf(cases::ListedFile& file) {
    const std::vector<cases::PlacedText> texts =
        cases::read_gguf(
            {file.size.value_or(file.text.size()), [&file](std::uint64_t) { return std::string_view(file.text); }})
            .texts;
    std::string read_by_engines = "clip adapter split tokenizer";
    for (const auto& [key, offset, length] : texts) {
        if (key == "general.architecture" && offset < file.text.size())
            read_by_engines += ' ' + file.text.substr(offset, length);
    }
    for (const auto& [key, offset, length] : texts) {
        const bool is_read = has_word("general.architecture general.type", key) ||
                             has_word(read_by_engines, std::string_view(key).substr(0, key.find('.')));
        const bool is_a_path =
            !contains_any(key, "chat_template .json") && leads_elsewhere(std::string_view(file.text).substr(
                                                             std::min<std::size_t>(offset, file.text.size()), length));
        if (!is_read || is_a_path) overwrite(file.text, offset, length);
    }
}

}  // namespace

void blank_free_text(cases::Manifest& manifest) {
    // In a Hub cache, only its link says what a blob is.
    std::map<std::string, std::string> linked_as;
    for (const cases::ListedFile& file : manifest.files) {
        if (file.kind == cases::ListedFile::Kind::link) linked_as[file.target] = file.path;
    }
    for (cases::ListedFile& file : manifest.files) {
        constexpr std::size_t length_bytes = 8;
        std::string& text = file.text;
        const std::string_view name = base_name_of(linked_as.contains(file.path) ? linked_as[file.path] : file.path);
        if (text.starts_with("GGUF")) {
            blank_in_a_gguf(file);
        } else if (text.size() > length_bytes && text[length_bytes - 1] == '\0' && text[length_bytes - 2] == '\0') {
            blank_strings(text, length_bytes, is_free_in_a_header);
        } else if (is_a_strangers(name, text, manifest.format)) {
            blank_whole(text);
        } else {
            blank_strings(text, 0,
                          name.contains(".index.") || text.contains(R"("weight_map")") ? is_free_in_an_index
                                                                                       : is_free_in_a_config);
        }
    }
}

}  // namespace loadproof::capture
