// Only the program has this, and its manifest makes UTF-8 the page of every narrow name.
#include "render/disk.hpp"

#include <windows.h>
#include <winioctl.h>

#include <algorithm>
#include <regex>
#include <set>
#include <system_error>

#include <fmt/core.h>

#include "case/paths.hpp"

namespace loadproof::cases {
namespace {

// Empty where it is not UTF-8.
std::wstring in_upper_case(const std::string& name) {
    const int length = static_cast<int>(name.size());
    std::wstring wide(name.size(), L'\0');
    wide.resize(static_cast<std::size_t>(
        ::MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, name.data(), length, wide.data(), length)));
    ::CharUpperBuffW(wide.data(), static_cast<DWORD>(wide.size()));
    return wide;
}

// Other programs could not open a file of any other name, even where we could make it.
bool is_an_ordinary_name(const std::string& name) {
    static const std::regex of_a_device(R"((con|prn|aux|nul|com[0-9]|lpt[0-9]) *(\..*)?)", std::regex::icase);
    const auto is_reserved = [](char c) {
        return static_cast<unsigned char>(c) < ' ' || std::string_view(R"(<>:"\|?*)").contains(c);
    };
    return !in_upper_case(name).empty() && std::ranges::none_of(name, is_reserved) && !name.ends_with('.') &&
           !name.ends_with(' ') && !std::regex_match(name, of_a_device);
}

bool move_to(HANDLE file, std::uint64_t offset) {
    LARGE_INTEGER place{};
    place.QuadPart = static_cast<LONGLONG>(offset);
    return ::SetFilePointerEx(file, place, nullptr, FILE_BEGIN) != 0;
}

bool write_stretch(HANDLE file, const Node& node, std::uint64_t offset, std::uint64_t length) {
    std::string bytes(length, '\0');
    node.read(offset, bytes);
    DWORD written = 0;
    return move_to(file, offset) &&
           ::WriteFile(file, bytes.data(), static_cast<DWORD>(length), &written, nullptr) != 0 && written == length;
}

// NTFS stores every zero of a file that is not marked, and FAT can mark none.
bool mark_as_sparse(HANDLE file, const Node& node) {
    constexpr std::uint64_t harmless_zeros = 1U << 20U;
    DWORD returned = 0;
    return node.size <= node.head.size() + harmless_zeros ||
           ::DeviceIoControl(file, FSCTL_SET_SPARSE, nullptr, 0, nullptr, 0, &returned, nullptr) != 0;
}

}  // namespace

std::string why_this_system_cannot_hold(const Image& image) {
    if (!image.folder.empty() && !is_an_ordinary_name(image.folder))
        return fmt::format("Windows has no such name as {}, so use WSL", image.folder);
    std::set<std::wstring> taken;
    for (const auto& [path, node] : image.nodes) {
        if (node.kind != Node::Kind::file && node.kind != Node::Kind::folder)
            return fmt::format("{} is a link, a FIFO or unreadable, so use WSL", path);
        if (!is_an_ordinary_name(last_step_of(path)))
            return fmt::format("Windows has no such name as {}, so use WSL", path);
        if (!taken.insert(in_upper_case(path)).second)
            return fmt::format("on Windows {} is another of its names too, so use WSL", path);
    }
    return {};
}

void create_node(const std::filesystem::path& folder, const std::string& path, const Node& node) {
    // In a path of any length, Windows does not resolve a step of dots.
    const std::filesystem::path whole = std::filesystem::absolute(folder / path).lexically_normal().make_preferred();
    const auto check = [&whole](bool has_worked, std::string_view action) {
        if (has_worked) return;
        const auto error = static_cast<int>(::GetLastError());
        throw std::system_error(error, std::system_category(),
                                fmt::format("cannot {} {}", action, whole.generic_string()));
    };
    const std::wstring& text = whole.native();
    const std::wstring of_any_length = text.starts_with(LR"(\\)") ? text : LR"(\\?\)" + text;
    if (node.kind == Node::Kind::folder) return check(::CreateDirectoryW(of_any_length.c_str(), nullptr) != 0, "write");

    HANDLE file =
        ::CreateFileW(of_any_length.c_str(), GENERIC_WRITE, 0, nullptr, CREATE_NEW, FILE_ATTRIBUTE_NORMAL, nullptr);
    check(file != INVALID_HANDLE_VALUE, "write");
    const std::unique_ptr<void, decltype(&::CloseHandle)> owner(file, ::CloseHandle);
    check(mark_as_sparse(file, node), "make a sparse file, which takes NTFS or ReFS, of");
    check(write_stretch(file, node, 0, node.head.size()) && move_to(file, node.size) && ::SetEndOfFile(file) != 0,
          "write");
    for (const Node::Stretch& stretch : node.stretches)
        check(write_stretch(file, node, stretch.offset, stretch.bytes), "write");
}

}  // namespace loadproof::cases
