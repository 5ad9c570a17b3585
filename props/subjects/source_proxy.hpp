#pragma once

#include "io/source.hpp"

namespace loadproof::subjects {

// Passes everything on to another source. What derives from it changes one thing.
class SourceProxy : public Source {
public:
    explicit SourceProxy(Source& inner) : inner_(&inner) {}

    [[nodiscard]] std::string name() const override { return inner_->name(); }
    [[nodiscard]] std::string real_name() const override { return inner_->real_name(); }
    [[nodiscard]] Result<Entry> stat(const std::string& path) override { return inner_->stat(path); }
    [[nodiscard]] Result<std::vector<std::string>> list(const std::string& folder) override {
        return inner_->list(folder);
    }

protected:
    [[nodiscard]] Result<std::unique_ptr<File>> open_regular(const std::string& path) override {
        return inner_->open(path);
    }

private:
    Source* inner_;
};

}  // namespace loadproof::subjects
