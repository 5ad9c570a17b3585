#include "laws/law.hpp"

#include <algorithm>

namespace loadproof::laws {

const std::vector<Law>& all_laws() {
    static const std::vector<Law> laws = [] {
        std::vector<Law> all;
        for (const auto& group : {index_laws(), bank_laws(), plan_laws(), cache_laws(), report_laws(), doubt_laws(),
                                  remote_laws(), capture_laws(), whole_model_laws(), engine_laws(), host_laws()})
            all.insert(all.end(), group.begin(), group.end());
        return all;
    }();
    return laws;
}

const Law* law_named(std::string_view name) {
    const auto found = std::ranges::find(all_laws(), name, &Law::name);
    return found == all_laws().end() ? nullptr : &*found;
}

}  // namespace loadproof::laws
