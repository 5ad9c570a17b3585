#pragma once

#include "subjects/source_proxy.hpp"

namespace loadproof::subjects {

// Counts every call to a source and its files, and fails one of them.
class FailingSource final : public SourceProxy {
public:
    FailingSource(Source& inner, std::uint64_t failing_call) : SourceProxy(inner), failing_call_(failing_call) {}

    Result<Entry> stat(const std::string& path) override {
        TRY(count_call(path));
        return SourceProxy::stat(path);
    }
    Result<std::vector<std::string>> list(const std::string& folder) override {
        TRY(count_call(folder));
        return SourceProxy::list(folder);
    }

    Result<void> read_ahead(std::span<const std::string> paths, HeaderEnd /*header_end*/) override {
        return count_call(paths.front());
    }

    [[nodiscard]] std::uint64_t calls() const { return calls_; }

private:
    class FailingFile final : public File {
    public:
        FailingFile(std::unique_ptr<File> inner, FailingSource& source)
            : File(inner->path(), inner->size()), inner_(std::move(inner)), source_(&source) {}

        Result<void> read(std::uint64_t offset, std::span<char> into) override {
            TRY(source_->count_call(path()));
            return inner_->read(offset, into);
        }

    private:
        std::unique_ptr<File> inner_;
        FailingSource* source_;
    };

    Result<std::unique_ptr<File>> open_regular(const std::string& path) override {
        TRY(count_call(path));
        return std::make_unique<FailingFile>(TRY(SourceProxy::open_regular(path)), *this);
    }

    Result<void> count_call(const std::string& path) {
        if (calls_++ != failing_call_) return {};
        return refuse(Code::io_error, path, "the call was made to fail");
    }

    std::uint64_t failing_call_;
    std::uint64_t calls_ = 0;
};

}  // namespace loadproof::subjects
