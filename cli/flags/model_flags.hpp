#pragma once

#include <string>

#include "cli/console.hpp"
#include "cli/flags/cache_flags.hpp"
#include "core/flags.hpp"
#include "query/model_query.hpp"

namespace loadproof::cli {

// The flags that say which model is meant and how to size it.
class ModelFlags {
public:
    void declare(Flags& flags);

    [[nodiscard]] bool names_a_model() const { return !model_.empty() || !table_.empty(); }
    [[nodiscard]] ModelQuery as_typed() const;  // Its model may be empty.
    [[nodiscard]] bool is_remote() const;
    [[nodiscard]] const CacheFlags& cache() const { return cache_; }
    [[nodiscard]] std::expected<EstimatedModel, Stop> estimate() const;
    [[nodiscard]] std::expected<ModelQuery, Stop> query() const;

private:
    std::string model_;
    std::string table_;
    bool sizes_only_ = false;
    ModelQuery query_;
    CacheFlags cache_;
};

}  // namespace loadproof::cli
