#include "capture/secrets.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "core/text.hpp"

namespace loadproof::capture {
namespace {

bool is_letter_or_digit(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

// The first character stays, so that an absolute path is still one.
void blank_at(std::string& text, std::size_t at, std::size_t length) {
    text.replace(at + 1, length - 1, length - 1, 'x');
}

void blank_hub_tokens(std::string& text) {
    constexpr std::string_view start = "hf_";
    constexpr std::size_t letters = 34;
    for (std::size_t at = text.find(start); at != std::string::npos; at = text.find(start, at + 1)) {
        const std::string_view rest = std::string_view(text).substr(at + start.size(), letters);
        if (rest.size() == letters && std::ranges::all_of(rest, is_letter_or_digit))
            blank_at(text, at, start.size() + letters);
    }
}

void blank_token(std::string& text, const std::string& token) {
    constexpr std::size_t shortest = 8;  // A shorter one would be met by chance.
    if (token.size() < shortest) return;
    for (std::size_t at = text.find(token); at != std::string::npos; at = text.find(token, at + 1))
        blank_at(text, at, token.size());
}

// Its steps may be parted by either slash, JSON doubles a backslash, and the case of its letters does not matter.
void blank_folder_of_windows(std::string& text, const std::string& folder) {
    if (split(folder, '/').size() < 2) return;
    const std::string lower = lower_case(text);
    for (const std::string_view separator : {"/", R"(\)", R"(\\)"}) {
        const std::string sought = lower_case(separated(split(folder, '/'), separator));
        for (std::size_t at = lower.find(sought); at != std::string::npos; at = lower.find(sought, at + 1))
            blank_at(text, at, sought.size());
    }
}

// A vocabulary has words such as "/root", so a folder of one step counts only where the path goes on.
void blank_folder(std::string& text, const std::string& folder) {
    if (const bool is_on_a_drive = folder.find(":/") == 1; is_on_a_drive || folder.starts_with("//"))
        return blank_folder_of_windows(text, folder);
    if (folder.size() < 2 || !folder.starts_with('/')) return;
    const std::string sought = folder.find('/', 1) == std::string::npos ? folder + '/' : folder;
    for (std::size_t at = text.find(sought); at != std::string::npos; at = text.find(sought, at + 1)) {
        if (at == 0 || !is_letter_or_digit(text[at - 1])) blank_at(text, at, folder.size());
    }
}

}  // namespace

std::vector<std::string> blank(cases::Manifest& manifest, const OwnSecrets& secrets) {
    std::vector<std::string> blanked;
    for (cases::ListedFile& file : manifest.files) {
        const std::string before = file.text;
        blank_hub_tokens(file.text);
        for (const std::string& token : secrets.tokens) blank_token(file.text, token);
        for (const std::string& folder : secrets.folders) blank_folder(file.text, folder);
        if (file.text != before) blanked.push_back(file.path);
    }
    return blanked;
}

std::vector<std::string> files_with_home_folders(const cases::Manifest& manifest) {
    std::vector<std::string> paths;
    for (const cases::ListedFile& file : manifest.files) {
        if (contains_any(file.text, R"(/home/ /Users/ :\\Users\\)")) paths.push_back(file.path);
    }
    return paths;
}

}  // namespace loadproof::capture
