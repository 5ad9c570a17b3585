#include "os/folder_source.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "os/descriptor.hpp"

namespace loadproof {
namespace {

// Reads with pread: a mapped file that shrinks would kill the process.
class LocalFile final : public File {
public:
    LocalFile(std::string path, Bytes size, Descriptor descriptor)
        : File(std::move(path), size), descriptor_(std::move(descriptor)) {}

    Result<void> read(std::uint64_t offset, std::span<char> into) override {
        while (!into.empty()) {
            const ssize_t got = uninterrupted(
                [&] { return ::pread(descriptor_.number(), into.data(), into.size(), static_cast<off_t>(offset)); });
            if (got < 0) return refuse_errno(path(), "read it");
            if (got == 0) {
                return refuse(Code::truncated, path(), "it had {} bytes when opened, but now ends before byte {}",
                              grouped(size().count()), grouped(offset + 1));
            }
            offset += static_cast<std::uint64_t>(got);
            into = into.subspan(static_cast<std::size_t>(got));
        }
        return {};
    }

private:
    Descriptor descriptor_;
};

bool means_no_such_path(int error) { return error == ENOENT || error == ENOTDIR || error == ENAMETOOLONG; }

Result<Entry> stat_path(const std::string& path, const std::string& shown_as) {
    using enum Entry::Kind;
    struct stat status{};
    if (uninterrupted([&] { return ::stat(path.c_str(), &status); }) == 0) {
        if (S_ISREG(status.st_mode)) return Entry{.kind = file, .size = static_cast<std::uint64_t>(status.st_size)};
        return Entry{.kind = S_ISDIR(status.st_mode) ? folder : special};
    }
    if (errno == ELOOP) return Entry{.kind = link_loop};
    if (means_no_such_path(errno)) {
        if (uninterrupted([&] { return ::lstat(path.c_str(), &status); }) == 0) return Entry{.kind = dangling_link};
        if (means_no_such_path(errno)) return Entry{.kind = absent};
    }
    return refuse_errno(shown_as, "look at it");
}

struct CloseFolder {
    void operator()(DIR* folder) const { ::closedir(folder); }
};

}  // namespace

Result<Entry> FolderSource::stat(const std::string& path) { return stat_path(root_ + '/' + path, path); }

std::string FolderSource::real_name() const {
    std::error_code error;
    const std::filesystem::path real = std::filesystem::canonical(root_ + '/', error);
    return error ? root_ : real.native();
}

Result<std::optional<std::string>> FolderSource::link_target(const std::string& path) {
    const std::filesystem::path link = root_ + '/' + path;
    std::error_code error;
    if (!std::filesystem::is_symlink(link, error)) return std::nullopt;
    const std::filesystem::path target = link.parent_path() / std::filesystem::read_symlink(link, error);

    // Only the folder is resolved: the file may be a link in its turn, with neighbours of its own.
    const auto folder = error ? target : std::filesystem::weakly_canonical(target.parent_path(), error);
    if (error) return refuse(Code::io_error, path, "cannot follow this link: {}", error.message());
    return (folder / target.filename()).lexically_relative(real_name()).native();
}

Result<std::vector<std::string>> FolderSource::list(const std::string& folder) {
    const std::string& shown_as = folder.empty() ? root_ : folder;
    const std::unique_ptr<DIR, CloseFolder> stream(::opendir((root_ + '/' + folder).c_str()));
    if (!stream) return refuse_errno(shown_as, "list it");

    std::vector<std::string> names;
    while (true) {
        errno = 0;
        const dirent* entry = ::readdir(stream.get());
        if (entry == nullptr) break;
        const std::string_view name = static_cast<const char*>(entry->d_name);
        if (name == "." || name == "..") continue;
        if (names.size() == limits::folder_entries) {
            return refuse(Code::over_limit, shown_as, "it has more than {} entries", grouped(limits::folder_entries));
        }
        names.emplace_back(name);
    }
    if (errno != 0) return refuse_errno(shown_as, "list it");
    std::ranges::sort(names);
    return names;
}

Result<std::unique_ptr<File>> FolderSource::open_regular(const std::string& path) {
    // O_NONBLOCK, so that a FIFO put here since the stat cannot hang us.
    const std::string full_path = root_ + '/' + path;
    Descriptor descriptor(uninterrupted([&] { return ::open(full_path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK); }));
    struct stat status{};
    if (!descriptor || uninterrupted([&] { return ::fstat(descriptor.number(), &status); }) != 0) {
        return refuse_errno(path, "open it");
    }
    if (!S_ISREG(status.st_mode)) return refuse(Code::not_a_file, path, "it stopped being a file while it was opened");
    const Bytes size = TRY(exact(Tally(static_cast<std::uint64_t>(status.st_size)), path, "the file"));
    return std::make_unique<LocalFile>(path, size, std::move(descriptor));
}

Result<Location> locate(const std::string& path) {
    const Entry entry = TRY(stat_path(path, path));
    if (entry.kind == Entry::Kind::absent) return refuse(Code::missing_file, path, "there is no such file or folder");
    if (entry.kind == Entry::Kind::folder) return Location{.source = std::make_unique<FolderSource>(path)};

    const std::size_t slash = path.rfind('/');
    if (slash == std::string::npos) return Location{.source = std::make_unique<FolderSource>("."), .file = path};
    return Location{.source = std::make_unique<FolderSource>(path.substr(0, std::max<std::size_t>(slash, 1))),
                    .file = path.substr(slash + 1)};
}

}  // namespace loadproof
